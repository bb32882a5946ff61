#include "core/engine/index_walk.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr size_t kLeavesPerStep = 32;
constexpr size_t kEmptyTablesPerStep = 64;

}  // namespace

IndexWalk::Progress IndexWalk::Step(Workplace& place, WalkVisitor& visitor) {
  Transaction& transaction = place.transaction;
  if (position_ == kScanEnd && trees_.empty()) MoveTo(keyspace_ + 1);
  const KeyspaceList keyspaces = transaction.store().Keyspaces();
  const auto live = std::partition_point(
      keyspaces->begin(), keyspaces->end(),
      [&](const LiveKeyspace& candidate) { return candidate.space->KeyspaceIdOf(candidate.db) < keyspace_; });
  if (live == keyspaces->end()) {
    MoveTo(0);
    return Progress::kEndedRound;
  }
  if (const KeyspaceId id = live->space->KeyspaceIdOf(live->db); id != keyspace_) MoveTo(id);
  if (live->keyspace->usage().keys == 0) {
    MoveTo(keyspace_ + 1);
    return Progress::kStepped;
  }

  bool goes_on = true;
  for (size_t tables = 0; goes_on && tables < kEmptyTablesPerStep; ++tables) {
    const size_t partition = trees_.empty() ? PartitionAt(position_) : PartitionOf(trees_.back().hash);
    if (!transaction.locks().TryLock(partition)) {
      // Whatever holds it may do so for long, and the other partitions should not wait.
      if (trees_.empty() && may_skip_) position_ = PartitionStart(partition + 1);
      return Progress::kLockedOut;
    }
    transaction.Select(*live->space, live->db);
    goes_on = live->current() && (trees_.empty() ? VisitKeys(transaction, *live, visitor)
                                                 : VisitLeaves(transaction, *live, visitor));
    place.finish();
  }
  return Progress::kStepped;
}

void IndexWalk::MoveTo(KeyspaceId keyspace) {
  keyspace_ = keyspace;
  position_ = 0;
  trees_.clear();
  in_second_tree_ = false;
  item_ = 0;
}

// Returns whether it met nothing, and may go straight on.
bool IndexWalk::VisitKeys(Transaction& transaction, const LiveKeyspace& live, WalkVisitor& visitor) {
  bool met_any = false;
  const ScanPosition next =
      live.keyspace->Visit(position_, buckets_per_step_, [&](Slot& slot, uint64_t hash) {
        met_any = true;
        if (visitor.VisitKey(slot, hash) && slot.entry()->form() == Entry::Form::kTree) {
          trees_.push_back({keyspace_, std::string(slot.entry()->name()), hash});
        }
      });
  !met_any || visitor.EndStep(transaction, live) ? void(position_ = next) : trees_.clear();
  return !met_any && position_ != kScanEnd;
}

bool IndexWalk::VisitLeaves(Transaction& transaction, const LiveKeyspace& live, WalkVisitor& visitor) {
  const Slot* const slot = live.keyspace->Find({trees_.back().name, trees_.back().hash});
  Trees* const trees =
      slot != nullptr && slot->entry()->form() == Entry::Form::kTree ? &slot->entry()->trees() : nullptr;
  Tree* const tree = trees == nullptr                    ? nullptr
                     : in_second_tree_ && trees->by_name ? &*trees->by_name
                                                         : &trees->items;
  if (tree != nullptr && item_ < tree->size()) {
    size_t leaves = 0;
    const size_t next = tree->VisitLeaves(item_, [&](const LeafSummary&, PageRef& leaf) {
      visitor.VisitLeaf(leaf);
      return ++leaves < kLeavesPerStep;
    });
    if (visitor.EndStep(transaction, live)) item_ = next;
    return false;
  }
  item_ = 0;
  in_second_tree_ = !in_second_tree_ && trees != nullptr && trees->by_name;
  if (!in_second_tree_) trees_.pop_back();
  return false;
}

}  // namespace cairn
