#include "core/server/lookahead.h"

#include "absl/container/inlined_vector.h"
#include "core/pages/prefetch.h"
#include "core/pages/tree_scout.h"

namespace cairn {
namespace {

using namespace category;

// Asking a page for its size would wait for the very line that is being fetched.
constexpr size_t kPageBytes = 1024;
// Their keys are locked together for about a microsecond.
constexpr size_t kTreesAtOnce = 8;

struct Errand {
  const Request* request;
  Trees* trees;
};
using Scouts = absl::InlinedVector<TreeScout, 2 * kTreesAtOnce>;

void TakeTurns(Scouts& scouts) {
  for (bool goes_on = true; std::exchange(goes_on, false);) {
    for (TreeScout& scout : scouts) goes_on |= scout.Step();
  }
}

void Scout(std::span<const Errand> errands) {
  Scouts scouts;
  // Changing or ranking a member also needs its place in the order of scores.
  absl::InlinedVector<std::pair<size_t, const Tree*>, kTreesAtOnce> go_on_by_score;
  for (const auto& [request, trees] : errands) {
    const CommandInfo& command = *request->command;
    const Tree& tree = trees->named();
    if ((command.categories & kStream) != 0) {
      scouts.emplace_back(tree, SortKey{});
      scouts.emplace_back(tree, TreeScout::kEnd);
    } else if (const std::optional<std::string_view> item = command.ItemOf(request->argv)) {
      if (trees->by_name && command.item_by_score) go_on_by_score.emplace_back(scouts.size(), &trees->items);
      scouts.emplace_back(tree, SortKeyOf(tree.order(), {.key = *item}));
    }
  }
  TakeTurns(scouts);
  Scouts by_score;
  for (const auto& [index, tree] : go_on_by_score) {
    if (const std::optional<Item> member = scouts[index].Find())
      by_score.emplace_back(*tree, SortKeyOf(Order::kValue, *member));
  }
  TakeTurns(by_score);
}

}  // namespace

Lookahead::Lookahead(const Session& session, LockSet& locks, bool may_touch_store,
                     std::span<const Request> batch)
    : session_(session), locks_(locks), next_(batch.data()), end_(batch.data() + batch.size()) {
  if (!may_touch_store || batch.size() == 1) return;
  wanted_ = kHash | kList | kSet | kSortedSet | kStream | kGeo | kBitmap | kHyperLogLog |
            (session.moves_pages ? kString : 0) | (session.space()->ordered() ? kWrite : 0);
}

void Lookahead::Fetch() {
  const uint32_t held = locks_.held_count();
  Trees* const first = FetchFlat(*next_);
  if (first == nullptr) return;
  absl::InlinedVector<Errand, kTreesAtOnce> errands = {{next_, first}};
  while (errands.size() < kTreesAtOnce && next_ + 1 != end_) {
    Trees* const trees = Wants(*++next_) ? FetchFlat(*next_) : nullptr;
    if (trees != nullptr) errands.push_back({next_, trees});
  }
  Scout(errands);
  locks_.ReleaseTo(held);
}

Trees* Lookahead::FetchFlat(const Request& request) const {
  const uint32_t held = locks_.held_count();
  if (!request.command->single_key || !locks_.TryLockAtOnce(PartitionOf(request.key_hash))) return nullptr;
  const Keyspace* const keyspace = session_.space()->keyspace(session_.db());
  const Slot* const slot = keyspace == nullptr ? nullptr : keyspace->Find(request.first_key());
  const Entry* const entry = slot == nullptr ? nullptr : slot->entry();
  if (entry == nullptr) {
    NameIndex* const names = keyspace == nullptr ? nullptr : keyspace->sorted_names();
    if (names != nullptr && request.command->Has(command_flag::kDenyOom))
      names->Prefetch(request.key_hash, request.first_key().name);
  } else if (entry->form() == Entry::Form::kInline) {
    PrefetchBytes(entry->inline_bytes().data(), entry->inline_bytes().size() + kCacheLine - 1);
  } else if (entry->paged()) {
    if (!entry->cold()) PrefetchBytes(entry->resident_page(), kPageBytes);
  } else if (entry->type() != Type::kList) {
    PrefetchObject(entry->trees());
    return &entry->trees();
  }
  locks_.ReleaseTo(held);
  return nullptr;
}

}  // namespace cairn
