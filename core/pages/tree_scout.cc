#include "core/pages/tree_scout.h"

namespace cairn {
namespace {

constexpr size_t kFirstItemsBytes = 256;

}  // namespace

bool TreeScout::Step() {
  const Subtree& subtree = *subtree_;
  switch (next_) {
    case Next::kSubtree:
      if (subtree.node != nullptr) {
        subtree.node->PrefetchHeads();
        next_ = Next::kNode;
      } else {
        subtree.PrefetchLeaf(/*whole=*/order_ == Order::kValue);
        const bool has_key = order_ != Order::kValue && !target_.key.empty();
        if (!has_key && subtree.page.resident()) PrefetchBytes(subtree.page.page(), kFirstItemsBytes);
        next_ = has_key && subtree.page.resident() ? Next::kTables : Next::kNothing;
      }
      return true;
    case Next::kNode:
      subtree_ = &subtree.node->children()[subtree.node->ChildFor(target_)];
      PrefetchObject(*subtree_);
      next_ = Next::kSubtree;
      return true;
    case Next::kTables:
      PackedItems(subtree.page.page()->bytes()).PrefetchCandidates(Hash());
      next_ = Next::kNothing;
      return true;
    case Next::kNothing: break;
  }
  return false;
}

std::optional<Item> TreeScout::Find() const {
  if (!subtree_->page.resident()) return std::nullopt;
  const PackedItems items(subtree_->page.page()->bytes());
  const std::optional<size_t> index = items.Find(target_.key, Hash());
  return index ? std::optional(items[*index]) : std::nullopt;
}

}  // namespace cairn
