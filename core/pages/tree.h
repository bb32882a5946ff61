// The counted, ordered tree of packed pages that holds every large collection.
//
// Inner nodes stay in memory and are never written. They know each leaf's item count, bytes and
// earliest deadline, so a leaf may be on disk and is read only when its items are needed.
// An item too large to share a page has a leaf of its own.
//
// Only the holder of the key's lock may call it. If the pager throws, the tree is unchanged.
// An Item that the tree returns is valid until the tree changes or a page of it is evicted; one
// that is passed in must not point into this tree.
#pragma once

#include <optional>
#include <span>

#include "absl/functional/function_ref.h"
#include "core/pages/item.h"
#include "core/pages/packed_items.h"
#include "core/pages/page.h"
#include "core/pages/tree_node.h"

namespace cairn {

// What the tree knows of a leaf without reading it. A checkpoint stores these.
struct LeafSummary {
  SortKey lower_bound;  // Above every item of the leaves before, and not above its own.
  uint32_t count = 0;
  uint32_t bytes = 0;
  Deadline earliest = kNever;
};

class Tree {
 public:
  // A leaf splits when it outgrows this, or the lower limit that its tree was given.
  static constexpr size_t kLeafBytes = 4096 - sizeof(Page);

  // Walks items in either direction. Any change to the tree invalidates it. Its item is valid
  // until it moves, because it keeps a leaf in the tree only while the pager has room. Past the
  // items that Seek() was told to expect, a leaf is read by item() and not by the move onto it.
  class Cursor {
   public:
    bool valid() const { return index_ < count_; }
    Item item() const {
      if (items_.size() == 0) [[unlikely]]
        Load();
      return items_[index_];
    }
    void Next() {
      --expected_;
      if (++index_ == count_) Cross(Direction::kForward);
    }
    void Previous() {
      --expected_;
      if (index_-- == 0) Cross(Direction::kBackward);
    }

   private:
    friend class Tree;
    Cursor(Tree& tree, size_t position, ptrdiff_t expected, Pager& pager);
    void Cross(Direction direction);
    void Load() const;

    TreePath path_;
    Pager* pager_;
    Direction direction_;
    ptrdiff_t expected_;  // Items still to come, with the current one.
    size_t index_ = 0;
    size_t count_ = 0;
    mutable PackedItems items_{{}};  // Empty until the leaf has been read.
    mutable PageRef borrowed_;       // The leaf, if it stays cold in the tree.
  };

  // Sees the item that is about to be replaced or erased.
  using OldItem = absl::FunctionRef<void(const Item&)>;

  explicit Tree(Order order, uint16_t leaf_bytes = kLeafBytes) : order_(order), leaf_bytes_(leaf_bytes) {}
  // Shares the pages.
  Tree(const Tree& other)
      : root_(other.root_.Clone()), order_(other.order_), leaf_bytes_(other.leaf_bytes_) {}
  Tree& operator=(const Tree&) = delete;
  ~Tree() { root_.Destroy(); }

  Order order() const { return order_; }
  size_t size() const { return root_.count; }
  uint64_t bytes() const { return root_.bytes; }  // The sum of Item::bytes().
  Deadline earliest_deadline() const { return root_.earliest; }

  // In any order.
  Item At(size_t position, Pager& pager);
  // Invalid if `position` is past the end. `expected` items, which is negative for a walk
  // backwards, tells the pager what to read ahead.
  Cursor Seek(size_t position, ptrdiff_t expected, Pager& pager);
  // Returns the bytes erased. Leaves that lie wholly in the range are dropped unread.
  uint64_t EraseRange(size_t position, size_t count, Pager& pager);

  // Under Order::kPosition.
  void InsertAt(size_t position, const Item& item, Pager& pager);
  void ReplaceAt(size_t position, const Item& item, Pager& pager, OldItem on_old);

  // Under the other orders.
  std::optional<Item> Find(const SortKey& target, Pager& pager);
  size_t LowerBound(const SortKey& target, Pager& pager);
  // LowerBound(), rounded in that direction to the edge of a leaf, so that nothing is read.
  size_t CountUpTo(const SortKey& target, Direction rounding);
  // Returns whether the item is new.
  bool Put(const Item& item, Pager& pager, OldItem on_old);
  bool Erase(const SortKey& target, Pager& pager, OldItem on_old);
  // The leaf that would hold `target`, unread, for fetching it early.
  const PageRef& LeafFor(const SortKey& target) const;

  // Erases up to `limit` items whose deadline is before `now`, reading only leaves that have one.
  // Each leaf's erasures are complete before the next is read. Returns how many went.
  size_t EraseExpired(Deadline now, size_t limit, Pager& pager, OldItem on_old);

  // Visits leaves in order, from the one that holds `position`, while `visit` returns true. It may
  // replace the reference by one to the same bytes. Returns the position after the last leaf visited.
  size_t VisitLeaves(size_t position, absl::FunctionRef<bool(const LeafSummary&, PageRef&)> visit);
  // Adds a leaf after all others, to rebuild a tree from what VisitLeaves() gave.
  void AppendLeaf(const LeafSummary& summary, PageRef page);
  // Frees about `leaves` leaves of a tree that is being discarded. Returns whether any are left.
  bool Dismantle(size_t leaves);
  // Moves inner nodes out of sparse slabs, and returns how many. Leaves move through VisitLeaves().
  size_t DefragmentNodes() { return root_.DefragmentNodes(); }

 private:
  friend class TreeScout;

  std::optional<size_t> Match(const PackedItems& items, const SortKey& target) const;

  // These change the resident leaf at the end of `path`, and use the path up.
  void EditLeaf(TreePath& path, size_t index, size_t count, const Item* item);
  void SplitLeaf(TreePath& path, size_t index, size_t count, const Item& item);
  void AddLeafBeside(TreePath& path, Direction side, const Item& item, const SortKey& separator);
  void MergeIfSparse(TreePath& path);
  void MergeAround(size_t position);

  // Replaces `count` leaves from the one at the end of `path` by as many as `items` need.
  void Repack(TreePath& path, size_t count, std::span<const Item> items);
  void DropSubtrees(TreePath& path, size_t count);

  Subtree root_;
  Order order_;
  uint16_t leaf_bytes_;
};

}  // namespace cairn
