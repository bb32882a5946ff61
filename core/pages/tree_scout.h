// Walks towards an item of a tree one cache miss at a time, asking for each line a step before it reads
// it. Several scouts that take turns wait for memory together, and the look-ups that follow do not wait.
//
// It changes nothing and reads nothing from disk. The tree must not change while it lasts.
#pragma once

#include <optional>

#include "core/pages/tree.h"

namespace cairn {

class TreeScout {
 public:
  // Past every item. With SortKey{}, which is before them all, it names the ends of a tree.
  static constexpr SortKey kEnd = {.rank = UINT64_MAX};

  TreeScout(const Tree& tree, const SortKey& target)
      : subtree_(&tree.root_), target_(target), order_(tree.order()) {}

  // Returns whether there is another step.
  bool Step();
  // After the last step, in a tree that is not ordered by value: the item, if it is there and in memory.
  std::optional<Item> Find() const;

 private:
  enum class Next : uint8_t { kSubtree, kNode, kTables, kNothing };

  uint64_t Hash() const { return order_ == Order::kHash ? target_.rank : ItemHash(target_.key); }

  const Subtree* subtree_;
  SortKey target_;
  Order order_;
  Next next_ = Next::kSubtree;
};

}  // namespace cairn
