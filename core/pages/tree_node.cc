#include "core/pages/tree_node.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include "core/pages/memory.h"

namespace cairn {
namespace {

constexpr size_t kMaxChildren = TreeNode::kMaxChildren;
constexpr size_t kSparseChildren = kMaxChildren / 4;
constexpr size_t kMaxPrefixBytes = 256;

Deadline EarliestOf(std::span<const Subtree> subtrees) {
  Deadline earliest = kNever;
  for (const Subtree& subtree : subtrees) earliest = std::min(earliest, subtree.earliest);
  return earliest;
}

// Moves children out of `node`. `first_bound` is the node's own.
void Take(TreeNode& node, size_t begin, size_t end, const SortKey& first_bound, Branches& into) {
  for (size_t i = begin; i < end; ++i) {
    into.push_back({i == 0 ? first_bound : node.LowerBoundOf(i), std::move(node.children()[i])});
  }
}

// Builds one node, or two if need be. A tree that grows at an edge leaves the other one full.
Branches Group(std::span<Branch> branches, std::optional<Direction> growing_edge) {
  size_t cut = branches.size();
  if (cut > kMaxChildren) {
    cut /= 2;
    if (growing_edge == Direction::kForward) cut = kMaxChildren;
    if (growing_edge == Direction::kBackward) cut = branches.size() - kMaxChildren;
  }
  Branches nodes;
  for (const std::span<Branch> part : {branches.first(cut), branches.subspan(cut)}) {
    if (!part.empty()) nodes.push_back({part[0].lower_bound, Subtree::Of(TreeNode::Make(part))});
  }
  return nodes;
}

}  // namespace

Subtree Subtree::Of(TreeNode* node) {
  Subtree whole{.node = node, .earliest = EarliestOf(node->children())};
  for (const Subtree& child : node->children()) {
    whole.count += child.count;
    whole.bytes += child.bytes;
  }
  return whole;
}

Subtree Subtree::Clone() const {
  Subtree copy = *this;
  if (node == nullptr) return copy;
  copy.node = static_cast<TreeNode*>(std::memcpy(Allocate(node->allocated_), node, node->allocated_));
  for (size_t i = 0; i < node->size(); ++i)
    new (&copy.node->children()[i]) Subtree(node->children()[i].Clone());
  return copy;
}

void Subtree::Destroy() {
  if (node != nullptr) {
    for (const Subtree& child : node->children()) __builtin_prefetch(child.page.page());
    for (Subtree& child : node->children()) child.Destroy();
    node->Release();
  }
  *this = {};
}

size_t Subtree::DefragmentNodes() {
  if (node == nullptr) return 0;
  size_t moved = 0;
  if (WorthMoving(node)) {
    node = static_cast<TreeNode*>(Move(node, node->allocated_));
    ++moved;
  }
  if (node->children()[0].node == nullptr) return moved;
  for (Subtree& child : node->children()) moved += child.DefragmentNodes();
  return moved;
}

TreeNode* TreeNode::Make(std::span<Branch> branches) {
  TreeNode shape;
  shape.size_ = branches.size();
  const SortKey& high = branches.back().lower_bound;
  size_t key_bytes = 0;
  // A real separator is above some item, so it is never the least key.
  if (branches.size() > 1 && high != SortKey{}) {
    const SortKey& low = branches[1].lower_bound;
    shape.separators_ = branches.size() - 1;
    shape.rank_ = low.rank;
    shape.one_rank_ = low.rank == high.rank;
    if (shape.one_rank_) {
      const std::string_view start = low.key.substr(0, kMaxPrefixBytes);
      shape.prefix_bytes_ =
          std::mismatch(start.begin(), start.end(), high.key.begin(), high.key.end()).first - start.begin();
    }
    for (const Branch& branch : branches.subspan(1)) key_bytes += branch.lower_bound.key.size();
  }
  shape.allocated_ = sizeof(TreeNode) + sizeof(uint64_t) * (shape.prefix_words() + shape.separators_) +
                     sizeof(Subtree) * shape.size_ + sizeof(Separator) * shape.separators_ + key_bytes;

  auto* node = new (Allocate(shape.allocated_)) TreeNode(shape);
  for (size_t i = 0; i < node->prefix_words(); ++i) node->prefix()[i] = node->PrefixWord(high.key, i);
  for (size_t i = 0; i < branches.size(); ++i)
    new (&node->children()[i]) Subtree(std::move(branches[i].subtree));
  char* key_end = node->keys();
  for (size_t i = 0; i < shape.separators_; ++i) {
    const SortKey& bound = branches[i + 1].lower_bound;
    key_end = io::Copy(key_end, bound.key);
    node->heads()[i] = node->HeadOf(bound);
    node->separators()[i] = {bound.rank, static_cast<uint64_t>(key_end - node->keys())};
  }
  return node;
}

void TreeNode::Release() {
  std::destroy_n(children().data(), size_);
  Free(this, allocated_);
}

SortKey TreeNode::LowerBoundOf(size_t child) {
  if (separators_ == 0) return {};
  const Separator& separator = separators()[child - 1];
  const uint64_t key_begin = child == 1 ? 0 : separators()[child - 2].key_end;
  return {separator.rank, {keys() + key_begin, separator.key_end - key_begin}};
}

inline uint64_t TreeNode::PrefixWord(std::string_view key, size_t word) const {
  const size_t bytes = std::min<size_t>(8, prefix_bytes_ - 8 * word);
  return KeyWord(key, 8 * word) >> (64 - 8 * bytes);
}

size_t TreeNode::ChildFor(const SortKey& target) {
  const size_t count = separators_;
  if (count == 0) return 0;
  if (one_rank_) {
    if (target.rank != rank_) return target.rank < rank_ ? 0 : count;
    for (size_t i = 0; i < prefix_words(); ++i) {
      const uint64_t word = PrefixWord(target.key, i);
      if (word != prefix()[i]) return word < prefix()[i] ? 0 : count;
    }
  }

  const uint64_t head = HeadOf(target);
  const uint64_t* const all = heads();
  size_t low = 0;
  for (size_t left = count; left > 1; left -= left / 2) low += all[low + left / 2 - 1] < head ? left / 2 : 0;
  low += all[low] < head;
  if (low == count || all[low] != head) [[likely]]
    return low;

  return BreakTie(target, low);
}

// `low` is the first separator whose head is the target's.
[[gnu::noinline]] size_t TreeNode::BreakTie(const SortKey& target, size_t low) {
  size_t high = std::upper_bound(heads() + low, heads() + separators_, heads()[low]) - heads();
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (LowerBoundOf(middle + 1) <= target) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

[[gnu::flatten]] void TreePath::DescendTo(const SortKey& target) {
  while (TreeNode* node = end_->node) {
    node->PrefetchHeads();
    Descend(node->ChildFor(target));
  }
}

size_t TreePath::DescendTo(size_t position) {
  while (TreeNode* node = end_->node) {
    // Counting from the nearer side makes both ends of a list one step a level.
    const std::span<const Subtree> children = node->children();
    size_t child = 0;
    if (position < end_->count / 2) {
      while (position >= children[child].count) position -= children[child++].count;
    } else {
      child = children.size() - 1;
      size_t before = end_->count - children[child].count;
      while (before > position) before -= children[--child].count;
      position -= before;
    }
    Descend(child);
  }
  return position;
}

bool TreePath::Step(Direction direction) {
  if (AtEdge(direction)) return false;
  const auto offset = static_cast<size_t>(direction);
  while (index() + offset >= siblings().size()) Ascend();
  steps_[depth_ - 1].index += offset;
  end_ = &siblings()[index()];
  DescendTo(direction == Direction::kForward ? 0 : end_->count);
  return true;
}

bool TreePath::AtEdge(Direction direction) const {
  return std::all_of(steps_.begin(), steps_.begin() + depth_, [&](const Turn& turn) {
    return turn.index == (direction == Direction::kForward ? turn.node->size() - 1 : 0);
  });
}

size_t TreePath::ItemsBefore() const {
  size_t before = 0;
  for (const Turn& turn : std::span(steps_).first(depth_)) {
    for (const Subtree& child : turn.node->children().first(turn.index)) before += child.count;
  }
  return before;
}

SortKey TreePath::LowerBound() const {
  for (size_t i = depth_; i-- > 0;) {
    if (steps_[i].index > 0) return steps_[i].node->LowerBoundOf(steps_[i].index);
  }
  return {};
}

void TreePath::Account(uint64_t count_change, uint64_t bytes_change, Deadline earliest) {
  const Deadline was = end_->earliest;
  for (size_t i = depth_ + 1; i-- > 0;) {
    Subtree& subtree = i == 0 ? *root_ : steps_[i - 1].node->children()[steps_[i - 1].index];
    subtree.count += count_change;
    subtree.bytes += bytes_change;
    if (earliest < subtree.earliest || subtree.node == nullptr) {
      subtree.earliest = earliest;
    } else if (earliest > was && subtree.earliest == was) {
      subtree.earliest = EarliestOf(subtree.node->children());
    }
  }
}

void TreePath::Splice(size_t count, Branches branches) {
  if (depth_ == 0) return SetRoot(std::move(branches));
  std::optional<Direction> growing_edge;
  for (const Direction edge : {Direction::kBackward, Direction::kForward}) {
    if (AtEdge(edge)) growing_edge = edge;
  }
  TreeNode* const node = steps_[depth_ - 1].node;
  const size_t first = index();
  Ascend();

  if (count == 1 && branches.size() == 1) {
    node->children()[first] = std::move(branches[0].subtree);
    branches[0].subtree = Subtree::Of(node);
    return Splice(1, std::move(branches));
  }

  // A node that has become sparse takes in a sibling that leaves it room to grow.
  const size_t size = node->size() - count + branches.size();
  const auto sibling_to_join = [&](size_t at) -> TreeNode* {
    if (size == 0 || size > node->size() || size >= kSparseChildren || at >= siblings().size())
      return nullptr;
    TreeNode* sibling = siblings()[at].node;
    return size + sibling->size() <= kMaxChildren - kSparseChildren ? sibling : nullptr;
  };
  TreeNode* const left = sibling_to_join(index() - 1);
  TreeNode* const right = left == nullptr ? sibling_to_join(index() + 1) : nullptr;
  TreeNode* const joined = left != nullptr ? left : right;

  Branches all;
  all.reserve(size + (joined == nullptr ? 0 : joined->size()));
  if (left != nullptr) Take(*left, 0, left->size(), {}, all);
  const size_t own_begin = all.size();
  Take(*node, 0, first, {}, all);
  if (!branches.empty() && first > 0) branches[0].lower_bound = node->LowerBoundOf(first);
  std::move(branches.begin(), branches.end(), std::back_inserter(all));
  Take(*node, first + count, node->size(), {}, all);
  if (left != nullptr) {
    all[own_begin].lower_bound = LowerBound();
    --steps_[depth_ - 1].index;
    --end_;
  }
  if (right != nullptr)
    Take(*right, 0, right->size(), steps_[depth_ - 1].node->LowerBoundOf(index() + 1), all);

  // The bounds that go up point into the old nodes, so those are freed last.
  Splice(joined == nullptr ? 1 : 2, Group(all, growing_edge));
  node->Release();
  if (joined != nullptr) joined->Release();
}

void TreePath::SetRoot(Branches branches) {
  if (branches.size() > 1) branches = Group(branches, std::nullopt);
  *root_ = branches.empty() ? Subtree{} : std::move(branches[0].subtree);
  while (root_->node != nullptr && root_->node->size() == 1) {
    TreeNode* lone = root_->node;
    *root_ = std::move(lone->children()[0]);
    lone->Release();
  }
}

}  // namespace cairn
