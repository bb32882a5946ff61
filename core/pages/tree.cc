#include "core/pages/tree.h"

#include <glog/logging.h>

#include <algorithm>
#include <vector>

namespace cairn {
namespace {

constexpr size_t kReadAheadLeaves = 32;

std::string_view BytesOf(const Subtree& leaf) {
  return leaf.page ? leaf.page.page()->bytes() : std::string_view();
}

[[gnu::noinline]] void Install(Subtree& leaf, Pager& pager) {
  const Address address = leaf.page.address();
  leaf.page = pager.Read({&address, 1});
}

// Makes the leaf resident. The empty tree's leaf has no page.
[[gnu::always_inline]] inline PackedItems Open(Subtree& leaf, Pager& pager) {
  if (leaf.page.cold()) [[unlikely]]
    Install(leaf, pager);
  if (leaf.page) leaf.page.page()->Touch();
  return PackedItems(BytesOf(leaf));
}

void Unpack(const Subtree& leaf, std::vector<Item>& into) {
  const PackedItems items(BytesOf(leaf));
  into.reserve(into.size() + items.size() + 1);
  for (size_t i = 0; i < items.size(); ++i) into.push_back(items[i]);
}

// The shortest bound above `left` and not above `right`, whose key it points into.
SortKey Separator(Order order, const Item& left, const Item& right) {
  if (order == Order::kPosition) return {};
  const SortKey low = SortKeyOf(order, left);
  const SortKey high = SortKeyOf(order, right);
  if (low.rank != high.rank) return {high.rank, {}};
  const auto differs = std::mismatch(low.key.begin(), low.key.end(), high.key.begin(), high.key.end()).second;
  return {high.rank, high.key.substr(0, differs - high.key.begin() + 1)};
}

// Appends the leaves that `items` need, halving them by size until each part fits.
void Pack(Order order, size_t limit, const SortKey& lower_bound, std::span<const Item> items,
          Branches& into) {
  Subtree leaf{.count = items.size()};
  for (const Item& item : items) {
    leaf.bytes += item.bytes();
    leaf.earliest = std::min(leaf.earliest, item.deadline);
  }
  const PackedBuilder builder(items);
  if (items.size() == 1 || builder.size() <= limit) {
    leaf.page = PageRef::Make(builder.size());
    builder.Write(leaf.page.page()->data());
    leaf.page.page()->Touch();
    into.push_back({lower_bound, std::move(leaf)});
    return;
  }
  const size_t overhead = (builder.size() - leaf.bytes) / items.size();
  size_t cut = 1;
  size_t left = items[0].bytes() + overhead;
  while (cut + 1 < items.size() && 2 * left + items[cut].bytes() < builder.size()) {
    left += items[cut++].bytes() + overhead;
  }
  Pack(order, limit, lower_bound, items.first(cut), into);
  Pack(order, limit, Separator(order, items[cut - 1], items[cut]), items.subspan(cut), into);
}

}  // namespace

Tree::Cursor::Cursor(Tree& tree, size_t position, ptrdiff_t expected, Pager& pager)
    : path_(tree.root_),
      pager_(&pager),
      direction_(expected < 0 ? Direction::kBackward : Direction::kForward),
      expected_(expected < 0 ? -std::max(expected, -PTRDIFF_MAX) : expected) {
  if (position >= tree.size()) return;
  index_ = path_.DescendTo(position);
  count_ = path_.end().count;
  Load();
}

void Tree::Cursor::Cross(Direction direction) {
  items_ = PackedItems({});
  borrowed_ = {};
  direction_ = direction;
  count_ = path_.Step(direction) ? path_.end().count : 0;
  index_ = direction == Direction::kForward ? 0 : count_ - 1;
  if (valid() && expected_ > 0) Load();
}

void Tree::Cursor::Load() const {
  Subtree& leaf = path_.end();
  if (leaf.page.cold()) {
    absl::InlinedVector<Address, kReadAheadLeaves> wanted = {leaf.page.address()};
    ptrdiff_t covered = direction_ == Direction::kForward ? count_ - index_ : index_ + 1;
    TreePath ahead = path_;
    for (size_t seen = 1; seen < kReadAheadLeaves && covered < expected_ && ahead.Step(direction_); ++seen) {
      if (ahead.end().page.cold()) wanted.push_back(ahead.end().page.address());
      covered += ahead.end().count;
    }
    PageRef page = pager_->Read(wanted);
    (pager_->HasRoom() ? leaf.page : borrowed_) = std::move(page);
  }
  items_ = borrowed_ ? PackedItems(borrowed_.page()->bytes()) : Open(leaf, *pager_);
}

Item Tree::At(size_t position, Pager& pager) {
  DCHECK_LT(position, size());
  TreePath path(root_);
  const size_t index = path.DescendTo(position);
  return Open(path.end(), pager)[index];
}

Tree::Cursor Tree::Seek(size_t position, ptrdiff_t expected, Pager& pager) {
  return {*this, position, expected, pager};
}

uint64_t Tree::EraseRange(size_t position, size_t count, Pager& pager) {
  if (position >= size() || count == 0) return 0;
  count = std::min(count, size() - position);
  const uint64_t bytes_before = bytes();

  TreePath first(root_);
  const size_t first_index = first.DescendTo(position);
  if (count < first.end().count && first_index + count <= first.end().count) {
    Open(first.end(), pager);
    EditLeaf(first, first_index, count, nullptr);
    return bytes_before - bytes();
  }

  // Only the leaves that the range cuts through are read, and both before anything changes.
  TreePath last(root_);
  const size_t last_index = last.DescendTo(position + count - 1);
  const size_t head = first_index == 0 ? 0 : first.end().count - first_index;
  const size_t tail = last_index + 1 == last.end().count ? 0 : last_index + 1;
  if (head > 0 && tail > 0 && first.end().page.cold() && last.end().page.cold()) {
    first.end().page = pager.Read(std::array{first.end().page.address(), last.end().page.address()});
  }
  if (head > 0) Open(first.end(), pager);
  if (tail > 0) Open(last.end(), pager);

  while (count > 0) {
    TreePath path(root_);
    const size_t index = path.DescendTo(position);
    if (index > 0 || count < path.end().count) {
      const size_t here = std::min<size_t>(count, path.end().count - index);
      EditLeaf(path, index, here, nullptr);
      count -= here;
      continue;
    }
    // Climbs while a whole node lies in the range.
    for (;;) {
      const std::span<const Subtree> rest = path.siblings().subspan(path.index());
      size_t whole = 0;
      size_t covered = 0;
      while (whole < rest.size() && covered + rest[whole].count <= count) covered += rest[whole++].count;
      if (path.depth() == 0 || whole < path.siblings().size()) {
        DropSubtrees(path, whole);
        count -= covered;
        break;
      }
      path.Ascend();
    }
  }
  MergeAround(position);
  return bytes_before - bytes();
}

void Tree::InsertAt(size_t position, const Item& item, Pager& pager) {
  DCHECK(order_ == Order::kPosition && position <= size());
  TreePath path(root_);
  const size_t index = path.DescendTo(position);
  const Subtree& leaf = path.end();
  // A push needs no item of a leaf that is known to be full.
  if (leaf.page.cold() && (position == 0 || position == size()) &&
      leaf.bytes + 2 * leaf.count + item.bytes() > leaf_bytes_) {
    return AddLeafBeside(path, position == 0 ? Direction::kBackward : Direction::kForward, item, {});
  }
  Open(path.end(), pager);
  EditLeaf(path, index, 0, &item);
}

void Tree::ReplaceAt(size_t position, const Item& item, Pager& pager, OldItem on_old) {
  DCHECK_LT(position, size());
  TreePath path(root_);
  const size_t index = path.DescendTo(position);
  on_old(Open(path.end(), pager)[index]);
  EditLeaf(path, index, 1, &item);
}

[[gnu::always_inline]] inline std::optional<size_t> Tree::Match(const PackedItems& items,
                                                                const SortKey& target) const {
  if (order_ == Order::kHash) return items.Find(target.key, target.rank);
  if (order_ == Order::kKey) return items.Find(target.key);
  const size_t index = items.LowerBound(order_, target);
  if (index < items.size() && SortKeyOf(order_, items[index]) == target) return index;
  return std::nullopt;
}

std::optional<Item> Tree::Find(const SortKey& target, Pager& pager) {
  TreePath path(root_);
  path.DescendTo(target);
  path.end().PrefetchLeaf(/*whole=*/order_ == Order::kValue);
  const PackedItems items = Open(path.end(), pager);
  const std::optional<size_t> index = Match(items, target);
  if (!index) return std::nullopt;
  return items[*index];
}

size_t Tree::LowerBound(const SortKey& target, Pager& pager) {
  TreePath path(root_);
  path.DescendTo(target);
  path.end().PrefetchLeaf(/*whole=*/true);
  const size_t before = path.ItemsBefore();
  if (target <= path.LowerBound()) return before;
  return before + Open(path.end(), pager).LowerBound(order_, target);
}

size_t Tree::CountUpTo(const SortKey& target, Direction rounding) {
  TreePath path(root_);
  path.DescendTo(target);
  const bool takes_leaf = rounding == Direction::kForward && target > path.LowerBound();
  return path.ItemsBefore() + (takes_leaf ? path.end().count : 0);
}

bool Tree::Put(const Item& item, Pager& pager, OldItem on_old) {
  DCHECK(order_ != Order::kPosition);
  const SortKey target = SortKeyOf(order_, item);
  TreePath path(root_);
  path.DescendTo(target);
  path.end().PrefetchLeaf(/*whole=*/false);
  const PackedItems items = Open(path.end(), pager);

  // Streams and series grow at the end.
  if (items.size() > 0 && path.AtEdge(Direction::kForward) &&
      SortKeyOf(order_, items[items.size() - 1]) < target) {
    EditLeaf(path, items.size(), 0, &item);
    return true;
  }
  // Fingerprints find an old item without touching the others.
  std::optional<size_t> index = order_ == Order::kValue ? std::nullopt : Match(items, target);
  bool added = false;
  if (!index) {
    path.end().PrefetchLeaf(/*whole=*/true);
    index = items.LowerBound(order_, target);
    added = order_ != Order::kValue || *index == items.size() || SortKeyOf(order_, items[*index]) != target;
  }
  if (!added) on_old(items[*index]);
  EditLeaf(path, *index, added ? 0 : 1, &item);
  return added;
}

bool Tree::Erase(const SortKey& target, Pager& pager, OldItem on_old) {
  TreePath path(root_);
  path.DescendTo(target);
  path.end().PrefetchLeaf(/*whole=*/order_ == Order::kValue);
  const PackedItems items = Open(path.end(), pager);
  const std::optional<size_t> index = Match(items, target);
  if (!index) return false;
  on_old(items[*index]);
  EditLeaf(path, *index, 1, nullptr);
  return true;
}

const PageRef& Tree::LeafFor(const SortKey& target) const {
  const Subtree* subtree = &root_;
  while (TreeNode* node = subtree->node) subtree = &node->children()[node->ChildFor(target)];
  return subtree->page;
}

size_t Tree::EraseExpired(Deadline now, size_t limit, Pager& pager, OldItem on_old) {
  size_t erased = 0;
  std::vector<Item> kept;
  while (erased < limit && root_.earliest < now) {
    TreePath path(root_);
    while (TreeNode* node = path.end().node) {
      size_t child = 0;
      while (node->children()[child].earliest >= now) ++child;
      path.Descend(child);
    }
    const PackedItems items = Open(path.end(), pager);
    kept.clear();
    for (size_t i = 0; i < items.size(); ++i) {
      const Item item = items[i];
      if (item.deadline < now && erased < limit) {
        on_old(item);
        ++erased;
      } else {
        kept.push_back(item);
      }
    }
    const size_t position = path.ItemsBefore();
    Repack(path, 1, kept);
    MergeAround(position);
  }
  return erased;
}

size_t Tree::VisitLeaves(size_t position, absl::FunctionRef<bool(const LeafSummary&, PageRef&)> visit) {
  if (position >= size()) return size();
  TreePath path(root_);
  position -= path.DescendTo(position);
  for (;;) {
    Subtree& leaf = path.end();
    position += leaf.count;
    const LeafSummary summary{path.LowerBound(), static_cast<uint32_t>(leaf.count),
                              static_cast<uint32_t>(leaf.bytes), leaf.earliest};
    if (!visit(summary, leaf.page) || !path.Step(Direction::kForward)) return position;
  }
}

void Tree::AppendLeaf(const LeafSummary& summary, PageRef page) {
  DCHECK_GT(summary.count, 0U);
  TreePath path(root_);
  path.DescendTo(size());
  Branches leaves;
  if (size() > 0) leaves.push_back({{}, std::move(path.end())});
  leaves.push_back(
      {summary.lower_bound, {nullptr, std::move(page), summary.count, summary.bytes, summary.earliest}});
  path.Splice(1, std::move(leaves));
}

bool Tree::Dismantle(size_t leaves) {
  while (leaves > 0 && size() > 0) {
    TreePath path(root_);
    path.DescendTo(size_t{0});
    const size_t count = std::min(leaves, path.siblings().size());
    DropSubtrees(path, count);
    leaves -= count;
  }
  return size() > 0;
}

void Tree::EditLeaf(TreePath& path, size_t index, size_t count, const Item* item) {
  Subtree& leaf = path.end();
  if (count == leaf.count && item == nullptr) return DropSubtrees(path, 1);
  if (leaf.count == 0) return Repack(path, 1, {item, 1});

  const std::string_view old_bytes = BytesOf(leaf);
  const PackedEdit edit(old_bytes, index, count, item);
  const size_t new_size = edit.new_size();
  if (item != nullptr && std::max(new_size, old_bytes.size()) > leaf_bytes_)
    return SplitLeaf(path, index, count, *item);

  const PackedItems old(old_bytes);
  const size_t removed_bytes = count == 0 ? 0 : old.ItemBytes(index, count);
  const bool loses_earliest =
      leaf.earliest != kNever && (count > 1 || (count == 1 && old[index].deadline == leaf.earliest));
  edit.Apply(leaf.page.Edit(std::max(old_bytes.size(), new_size)));
  if (new_size < old_bytes.size()) leaf.page.Edit(new_size);

  Deadline earliest = std::min(leaf.earliest, item == nullptr ? kNever : item->deadline);
  if (loses_earliest) earliest = PackedItems(BytesOf(leaf)).EarliestDeadline(earliest);
  path.Account((item == nullptr ? 0 : 1) - count, (item == nullptr ? 0 : item->bytes()) - removed_bytes,
               earliest);
  if (new_size < old_bytes.size()) MergeIfSparse(path);
}

void Tree::SplitLeaf(TreePath& path, size_t index, size_t count, const Item& item) {
  const PackedItems old(BytesOf(path.end()));
  const size_t position = path.ItemsBefore() + index;
  const Direction side = index == 0 ? Direction::kBackward : Direction::kForward;
  const bool at_side = count == 0 && (index == 0 || index == old.size());

  // Growth at the tree's edge leaves a full leaf behind, and an oversized item is never copied.
  if (at_side && (old.size() == 1 || item.bytes() > leaf_bytes_ || path.AtEdge(side))) {
    AddLeafBeside(path, side, item,
                  index == 0 ? Separator(order_, item, old[0]) : Separator(order_, old[index - 1], item));
  } else {
    std::vector<Item> items;
    Unpack(path.end(), items);
    if (count == 0) items.emplace(items.begin() + index);
    items[index] = item;
    Repack(path, 1, items);
  }
  MergeAround(position);
}

void Tree::AddLeafBeside(TreePath& path, Direction side, const Item& item, const SortKey& separator) {
  Branches leaves;
  leaves.push_back({{}, std::move(path.end())});
  Pack(order_, leaf_bytes_, {}, {&item, 1}, leaves);
  if (side == Direction::kBackward) std::swap(leaves[0], leaves[1]);
  leaves[1].lower_bound = separator;
  path.Splice(1, std::move(leaves));
}

void Tree::MergeIfSparse(TreePath& path) {
  const size_t own_bytes = BytesOf(path.end()).size();
  const size_t sparse_bytes = leaf_bytes_ / 4;
  if (own_bytes >= sparse_bytes) return;
  // A merged leaf has room to grow, so that one item cannot split and merge it by turns.
  const size_t merged_bytes = leaf_bytes_ - sparse_bytes;
  const std::span<const Subtree> siblings = path.siblings();
  const size_t own = path.index();
  for (const size_t other : {own - 1, own + 1}) {
    if (other >= siblings.size() || siblings[other].bytes > merged_bytes || siblings[other].page.cold() ||
        own_bytes + BytesOf(siblings[other]).size() > merged_bytes) {
      continue;
    }
    if (other < own) path.Step(Direction::kBackward);
    std::vector<Item> items;
    for (const Subtree& leaf : siblings.subspan(path.index(), 2)) Unpack(leaf, items);
    return Repack(path, 2, items);
  }
}

// Considers the leaves on both sides of the gap before `position`.
void Tree::MergeAround(size_t position) {
  for (const size_t at : {position - 1, position}) {
    if (at >= size()) continue;
    TreePath path(root_);
    path.DescendTo(at);
    if (path.end().page.resident()) MergeIfSparse(path);
  }
}

void Tree::Repack(TreePath& path, size_t count, std::span<const Item> items) {
  // The items, and so the new separators, point into the old pages.
  std::array<PageRef, 2> old_pages;
  for (size_t i = 0; i < count; ++i) old_pages[i] = std::move(path.siblings()[path.index() + i].page);
  Branches leaves;
  if (!items.empty()) Pack(order_, leaf_bytes_, {}, items, leaves);
  path.Splice(count, std::move(leaves));
}

void Tree::DropSubtrees(TreePath& path, size_t count) {
  for (Subtree& subtree : path.siblings().subspan(path.index(), count)) subtree.Destroy();
  path.Splice(count, {});
}

}  // namespace cairn
