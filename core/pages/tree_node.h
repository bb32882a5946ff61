// The inner nodes of a Tree, and paths through them. Only the tree's owner may use them.
//
// Invariant: all leaves are equally deep, only an empty tree has an empty subtree, and a subtree's
// count, bytes and earliest deadline are exact. A node is one exact-fit allocation whose separators
// never change: gaining or losing a child builds a new node.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "absl/container/inlined_vector.h"
#include "core/pages/item.h"
#include "core/pages/page.h"
#include "core/pages/prefetch.h"

namespace cairn {

class TreeNode;

enum class Direction : int8_t { kBackward = -1, kForward = 1 };

// A leaf or an inner node, with its totals. Nodes are freed by Destroy(), not by the destructor.
struct Subtree {
  static Subtree Of(TreeNode* node);

  Subtree Clone() const;
  void Destroy();
  size_t DefragmentNodes();
  // A leaf's header and tables, or all of it. Its totals say about where it ends, without waiting for it.
  [[gnu::always_inline]] void PrefetchLeaf(bool whole) const {
    constexpr size_t kMostBytes = 4096;
    if (!page.resident() || bytes > kMostBytes) return;
    __builtin_prefetch(page.page());
    const size_t start = whole ? 0 : bytes;
    PrefetchBytes(page.page()->data() + start, std::min(bytes + 4 * count, kMostBytes) + kCacheLine - start);
  }

  TreeNode* node = nullptr;  // Null in a leaf.
  PageRef page;
  uint64_t count = 0;
  uint64_t bytes = 0;
  Deadline earliest = kNever;
};

// A subtree on its way into a node. The first of a sequence takes its bound from its place.
struct Branch {
  SortKey lower_bound;
  Subtree subtree;
};
using Branches = absl::InlinedVector<Branch, 4>;

// Followed in memory by the separators' common prefix, their heads, the children, the separators
// and their keys. A tree ordered by position has only the children.
class TreeNode {
 public:
  static constexpr size_t kMaxChildren = 64;

  // Takes the subtrees and copies the bounds.
  static TreeNode* Make(std::span<Branch> branches);
  // Frees this node alone, once its children have been taken or destroyed.
  void Release();

  size_t size() const { return size_; }
  std::span<Subtree> children() { return {reinterpret_cast<Subtree*>(heads() + separators_), size_}; }
  // Of any child but the first, whose bound is the node's own.
  SortKey LowerBoundOf(size_t child);
  // The last child whose lower bound is not above `target`.
  size_t ChildFor(const SortKey& target);
  // So that they arrive together, instead of one for each step of that search.
  [[gnu::always_inline]] void PrefetchHeads() const {
    PrefetchBytes(this, sizeof(uint64_t) * kMaxChildren + kCacheLine);
  }

 private:
  friend struct Subtree;

  struct Separator {
    uint64_t rank;
    uint64_t key_end;
  };

  size_t prefix_words() const { return (prefix_bytes_ + 7) / 8; }
  uint64_t* prefix() { return reinterpret_cast<uint64_t*>(this + 1); }
  uint64_t* heads() { return prefix() + prefix_words(); }
  Separator* separators() { return reinterpret_cast<Separator*>(children().data() + size_); }
  char* keys() { return reinterpret_cast<char*>(separators() + separators_); }
  size_t BreakTie(const SortKey& target, size_t low);
  uint64_t PrefixWord(std::string_view key, size_t word) const;
  uint64_t HeadOf(const SortKey& key) const { return one_rank_ ? KeyWord(key.key, prefix_bytes_) : key.rank; }

  uint64_t allocated_ = 0;
  uint64_t rank_ = 0;
  uint16_t size_ = 0;
  uint16_t separators_ = 0;
  uint16_t prefix_bytes_ = 0;
  // A head is the first word in which separators differ: the rank, or, if they all have rank_, the
  // bytes of the key after the prefix.
  bool one_rank_ = false;
};

// The way from a tree's root to one of its subtrees, usually a leaf.
class TreePath {
 public:
  explicit TreePath(Subtree& root) : root_(&root), end_(&root) {}

  Subtree& end() const { return *end_; }
  size_t depth() const { return depth_; }
  // The children of the end's parent, and which of them it is. The root is an only child.
  std::span<Subtree> siblings() const {
    return depth_ == 0 ? std::span(root_, 1) : steps_[depth_ - 1].node->children();
  }
  size_t index() const { return depth_ == 0 ? 0 : steps_[depth_ - 1].index; }

  void Descend(size_t child) {
    steps_[depth_++] = {end_->node, child};
    end_ = &end_->node->children()[child];
  }
  void Ascend() {
    --depth_;
    end_ = &siblings()[index()];
  }
  // These go on down to a leaf. A position is counted from the end's first item, and may be one
  // past its last; the index in the leaf is returned.
  void DescendTo(const SortKey& target);
  size_t DescendTo(size_t position);
  // Moves to the neighbouring leaf, or returns false and stays.
  bool Step(Direction direction);

  bool AtEdge(Direction direction) const;
  size_t ItemsBefore() const;
  SortKey LowerBound() const;

  // Records a change to the leaf in its totals and its ancestors'. Differences wrap around.
  void Account(uint64_t count_change, uint64_t bytes_change, Deadline earliest);
  // Puts `branches` in place of `count` siblings from the end on, splitting and merging nodes up to
  // the root. Replaced nodes must have been taken or destroyed. The path is used up.
  void Splice(size_t count, Branches branches);

 private:
  // Each level takes 32 times as many insertions as the one below.
  static constexpr size_t kMaxDepth = 12;

  struct Turn {
    TreeNode* node;
    size_t index;
  };

  void SetRoot(Branches branches);

  Subtree* root_;
  Subtree* end_;
  size_t depth_ = 0;
  std::array<Turn, kMaxDepth> steps_;
};

}  // namespace cairn
