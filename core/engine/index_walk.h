// Goes round every key and every leaf of the store, a little at a time and under one lock at a time.
//
// Between steps it holds nothing, so it may miss or repeat what is renamed, swapped or shifted
// meanwhile. Nothing that uses it depends on more. One thread steps a walk at a time.
#pragma once

#include <vector>

#include "core/engine/job.h"

namespace cairn {

// No visit adds or erases keys.
class WalkVisitor {
 public:
  // Returns whether to visit the leaves too, if the key is a tree.
  virtual bool VisitKey(Slot& slot, uint64_t hash) = 0;
  virtual void VisitLeaf(PageRef&) {}
  // After a step's visits, with the lock still held. Returns false to have the step taken again.
  virtual bool EndStep(Transaction&, const LiveKeyspace&) { return true; }

 protected:
  ~WalkVisitor() = default;
};

class IndexWalk {
 public:
  enum class Progress : uint8_t { kStepped, kLockedOut, kEndedRound };

  // With `may_skip`, it passes over a partition that is locked.
  IndexWalk(size_t buckets_per_step, bool may_skip)
      : buckets_per_step_(buckets_per_step), may_skip_(may_skip) {}

  Progress Step(Workplace& place, WalkVisitor& visitor);
  KeyspaceId keyspace() const { return keyspace_; }

 private:
  bool VisitKeys(Transaction& transaction, const LiveKeyspace& live, WalkVisitor& visitor);
  bool VisitLeaves(Transaction& transaction, const LiveKeyspace& live, WalkVisitor& visitor);
  void MoveTo(KeyspaceId keyspace);

  const size_t buckets_per_step_;
  const bool may_skip_;
  KeyspaceId keyspace_ = 0;
  ScanPosition position_ = 0;

  // Trees that the last step over keys met. The last of them is in progress.
  std::vector<KeyId> trees_;
  bool in_second_tree_ = false;
  size_t item_ = 0;
};

}  // namespace cairn
