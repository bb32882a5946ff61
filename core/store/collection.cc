#include "core/store/collection.h"

#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/store/image.h"
#include "resp/text.h"

namespace cairn {
namespace {

// Redis keeps the order of a hash or set up to these, and programs rely on it.
constexpr size_t kMaxFlatItems = 512;
constexpr size_t kMaxOrderedItemBytes = 64;

// Cursors hold the top 48 bits of a hash, which a double can carry.
constexpr unsigned kCursorShift = 16;

constexpr auto kIgnoreOld = [](const Item&) {};

bool StaysFlat(Type type, size_t items, size_t bytes, const Item& added) {
  // A vector set's graph hangs on its tree.
  if (IsFollowed(type)) return type == Type::kAnnexed && items <= kMaxFlatItems && bytes <= kMaxPackedBytes;
  if (type != Type::kList && items > kMaxFlatItems) return false;
  const bool keeps_order = (type == Type::kHash || type == Type::kSet) &&
                           std::max(added.key.size(), added.value.size()) <= kMaxOrderedItemBytes;
  return bytes <= (keeps_order ? kMaxPackedBytes : Tree::kLeafBytes);
}

// Both are integers as ParseInteger() takes them, with no sign but a minus and no leading zero.
bool IntegerBefore(std::string_view a, std::string_view b) {
  const bool negative = a.front() == '-';
  if (negative != (b.front() == '-')) return negative;
  if (negative) std::swap(a, b);
  if (a.size() != b.size()) return a.size() < b.size();
  const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin());
  return in_a != a.end() && *in_a < *in_b;
}

size_t PlaceOfInteger(const PackedItems& items, std::string_view number) {
  size_t low = 0;
  for (size_t high = items.size(); low < high;) {
    const size_t middle = (low + high) / 2;
    IntegerBefore(items[middle].key, number) ? low = middle + 1 : high = middle;
  }
  return low;
}

bool RepeatsAName(std::span<const Item> items) {
  absl::InlinedVector<std::string_view, 32> names;
  for (const Item& item : items) names.push_back(item.key);
  // Any order shows a repeat, and in this one few names are compared byte by byte.
  std::sort(names.begin(), names.end(), [](std::string_view a, std::string_view b) {
    const auto outline = [](std::string_view name) {
      return name.size() << 8 | (name.empty() ? 0 : static_cast<uint8_t>(name.back()));
    };
    return outline(a) != outline(b) ? outline(a) < outline(b) : a < b;
  });
  return std::adjacent_find(names.begin(), names.end()) != names.end();
}

int64_t BytesOf(const Item& item) { return static_cast<int64_t>(item.bytes()); }

Record PutRecord(const Item& item) {
  return {.op = Op::kPutItem, .deadline = item.deadline, .name = item.key, .value = item.value};
}

}  // namespace

void Collection::BeforeChange() {
  if (!exists()) return key_.SetValue(type_, {}, kNever);
  if (!is_tree()) key_.Bytes();
  key_.BeforeChange();
  UndoLog& undo = key_.undo();
  if (undo.enabled() && !is_tree() && !undo.JustRestores(key_.keyspace_id(), key_.hashed_name()))
      [[unlikely]] {
    undo.Restore(key_.keyspace_id(), key_.hashed_name(),
                 OwnedEntry(Entry::Clone(*key_.entry(), key_.name())));
  }
}

bool Collection::EditFlat(size_t position, size_t count, const Item* item) {
  const std::string_view bytes = key_.Bytes();
  const PackedItems items(bytes);
  const PackedEdit edit(bytes, position, count, item);
  const size_t new_size = edit.new_size();
  if (item != nullptr && new_size > bytes.size() &&
      !StaysFlat(type_, items.size() - count + 1, new_size, *item)) {
    return false;
  }
  const int64_t removed = count == 0 ? 0 : static_cast<int64_t>(items.ItemBytes(position, count));
  key_.Count({.bytes = (item == nullptr ? 0 : BytesOf(*item)) - removed});
  edit.Apply(key_.Resize(std::max(bytes.size(), new_size)));
  if (new_size < bytes.size()) key_.Resize(new_size);
  return true;
}

void Collection::BecomeTree() {
  auto grown = std::make_unique<Trees>(type_);
  ForEach([&](const Item& item) {
    if (type_ == Type::kList) return grown->items.InsertAt(grown->items.size(), item, pager());
    grown->items.Put(item, pager(), kIgnoreOld);
    if (grown->by_name) grown->by_name->Put(item, pager(), kIgnoreOld);
  });
  Entry* const entry = key_.entry();
  if (entry->paged()) entry->TakePage();
  key_.slot()->set_entry(Entry::Reshape(entry, {type_, Entry::Form::kTree, 0, entry->deadline()}));
  key_.entry()->PutTrees(std::move(grown));
}

void Collection::Release(const Item& old) {
  key_.Count({.bytes = -BytesOf(old)});
  if (key_.undo().enabled()) [[unlikely]]
    key_.Reverse(PutRecord(old));
}

void Collection::DeleteIfEmpty() {
  if (size() > 0) return;
  // Replay comes here too, so the deletion needs no record.
  key_.Install(nullptr);
  key_.Stamp();
  key_.DeleteAttachments();
}

void Collection::AddAll(std::span<Item> items) {
  if (items.empty() || (!exists() && TryToPack(items))) return;
  for (const Item& item : items) type_ == Type::kList ? InsertAt(size(), item.value) : void(Put(item));
}

bool Collection::TryToPack(std::span<Item> items) {
  const size_t bytes = PackedBuilder(items).size();
  bool only_integers = type_ == Type::kSet;
  for (const Item& item : items) {
    if (!StaysFlat(type_, items.size(), bytes, item)) return false;
    only_integers = only_integers && resp::ParseInteger(item.key);
  }
  if (only_integers) {
    std::sort(items.begin(), items.end(),
              [](const Item& a, const Item& b) { return IntegerBefore(a.key, b.key); });
    if (std::adjacent_find(items.begin(), items.end()) != items.end()) return false;
  } else if (type_ != Type::kList && RepeatsAName(items)) {
    return false;
  }
  if (type_ == Type::kSortedSet) {
    std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) {
      return SortKeyOf(Order::kValue, a) < SortKeyOf(Order::kValue, b);
    });
  }
  SetPacked(items, /*marked=*/type_ == Type::kSet && !only_integers);
  return true;
}

void Collection::SetPacked(std::span<const Item> items, bool marked) {
  const PackedBuilder builder(items);
  absl::InlinedVector<char, Entry::kMaxInlineBytes> bytes(builder.size());
  builder.Write(bytes.data());
  if (marked) PackedItems::Mark(bytes.data());
  key_.SetValue(type_, {bytes.data(), bytes.size()}, key_.deadline());
}

ItemSpan Collection::SpanInTree(const ByteRange& range) const {
  return ItemSpan::Of(range, size(), [&](std::string_view name) { return LowerBound({.key = name}); });
}

void Collection::WalkRange(const ByteRange& range, Direction direction, size_t expected,
                           absl::FunctionRef<bool(const Item&)> visit) const {
  const bool forward = direction == Direction::kForward;
  if (!is_tree()) {
    absl::InlinedVector<Item, 32> found;
    ForEach([&](const Item& item) {
      if (range.Contains(item.key)) found.push_back(item);
    });
    std::sort(found.begin(), found.end(),
              [&](const Item& a, const Item& b) { return forward ? a.key < b.key : b.key < a.key; });
    std::find_if_not(found.begin(), found.end(), visit);
    return;
  }
  // The far end's leaf is read only if the walk comes to it.
  const size_t start = forward    ? LowerBound({.key = range.from})
                       : range.to ? LowerBound({.key = *range.to}) - 1
                                  : size() - 1;
  const size_t reach = forward ? (range.to ? tree().CountUpTo({.key = *range.to}, direction) : size())
                               : tree().CountUpTo({.key = range.from}, direction);
  if (start >= size() || (forward ? reach <= start : reach > start)) return;
  size_t left = forward ? reach - start : start + 1 - reach;
  const auto ahead = static_cast<ptrdiff_t>(std::min(left, expected));
  for (Tree::Cursor cursor = tree().Seek(start, forward ? ahead : -ahead, pager());
       range.Contains(cursor.item().key) && visit(cursor.item()) && --left > 0;) {
    forward ? cursor.Next() : cursor.Previous();
  }
}

size_t Collection::EraseRange(const ByteRange& range) {
  if (is_tree()) {
    const ItemSpan span = SpanInTree(range);
    EraseRange(span.first, span.count);
    return span.count;
  }
  std::vector<Item> kept;
  ForEach([&](const Item& item) {
    if (!range.Contains(item.key)) kept.push_back(item);
  });
  const size_t erased = size() - kept.size();
  if (erased > 0) kept.empty() ? void(key_.Delete()) : SetPacked(kept, /*marked=*/false);
  return erased;
}

void Collection::InsertAt(size_t position, std::string_view value) {
  BeforeChange();
  const Item item{.value = value};
  if (is_tree() || !EditFlat(position, 0, &item)) {
    if (!is_tree()) BecomeTree();
    tree().InsertAt(position, item, pager());
    key_.Count({.bytes = BytesOf(item)});
    if (key_.undo().enabled()) [[unlikely]]
      key_.Reverse({.op = Op::kEraseRange, .position = position, .count = 1});
  }
  key_.AfterChange({.op = Op::kInsertAt, .position = position, .value = value});
}

void Collection::ReplaceAt(size_t position, std::string_view value) {
  BeforeChange();
  const Item item{.value = value};
  if (is_tree() || !EditFlat(position, 1, &item)) {
    if (!is_tree()) BecomeTree();
    tree().ReplaceAt(position, item, pager(), [&](const Item& old) {
      key_.Count({.bytes = BytesOf(item) - BytesOf(old)});
      if (key_.undo().enabled())
        key_.Reverse({.op = Op::kReplaceAt, .position = position, .value = old.value});
    });
  }
  key_.AfterChange({.op = Op::kReplaceAt, .position = position, .value = value});
}

void Collection::EraseRange(size_t position, size_t count) {
  if (count == 0) return;
  if (count == size()) return void(key_.Delete());
  BeforeChange();
  if (!is_tree()) {
    EditFlat(position, count, nullptr);
  } else if (type_ == Type::kSortedSet) {
    // Each member must also leave the other tree.
    for (std::string name; count > 0; --count) Erase(name = At(position).key);
    return;
  } else {
    std::vector<std::tuple<std::string, std::string, Deadline>> erased;
    if (key_.undo().enabled()) [[unlikely]] {
      Walk(position + count - 1, count, Direction::kBackward,
           [&](const Item& item) { erased.emplace_back(item.key, item.value, item.deadline); });
    }
    key_.Count({.bytes = -static_cast<int64_t>(tree().EraseRange(position, count, pager()))});
    // Undone in reverse, so the first item goes back first.
    for (size_t left = erased.size(); const auto& [name, value, deadline] : erased) {
      key_.Reverse(type_ == Type::kList
                       ? Record{.op = Op::kInsertAt, .position = position + --left, .value = value}
                       : PutRecord({name, value, deadline}));
    }
  }
  key_.AfterChange({.op = Op::kEraseRange, .position = position, .count = count});
}

std::optional<Item> Collection::Find(std::string_view name) const {
  if (is_tree()) return tree_by_name().Find(NameKey(name), pager());
  const PackedItems items = flat();
  const std::optional<size_t> position = items.Find(name);
  return position ? std::optional(items[*position]) : std::nullopt;
}

size_t Collection::LowerBound(const SortKey& target) const {
  if (is_tree()) return tree().LowerBound(target, pager());
  return flat().LowerBound(type_ == Type::kSortedSet ? Order::kValue : Order::kKey, target);
}

bool Collection::Put(const Item& item) {
  BeforeChange();
  std::optional<bool> added = is_tree() ? std::nullopt : PutFlat(item);
  if (!added) {
    if (!is_tree()) BecomeTree();
    added = PutInTree(item);
  }
  if (item.deadline != kNever) {
    key_.entry()->set_may_have_expiring_items(true);
    key_.keyspace().NoteDeadline(key_.hashed_name().hash, item.deadline);
  }
  key_.AfterChange(PutRecord(item));
  TellFollower(item.key, &item);
  return *added;
}

std::optional<bool> Collection::PutFlat(const Item& item) {
  const PackedItems items = flat();
  const std::optional<size_t> old = items.Find(item.key);
  size_t position = old.value_or(items.size());
  bool ends_integers = false;
  if (type_ == Type::kSortedSet) {
    position = items.LowerBound(Order::kValue, SortKeyOf(Order::kValue, item));
    if (old && (position == *old || position == *old + 1)) {
      position = *old;
    } else if (old) {
      if (!EditFlat(position, 0, &item)) return std::nullopt;
      EditFlat(*old + (position <= *old ? 1 : 0), 1, nullptr);
      return false;
    }
  } else if (!old && type_ == Type::kStream) {
    position = items.LowerBound(Order::kKey, {.key = item.key});
  } else if (!old && type_ == Type::kSet && !items.marked()) {
    ends_integers = !resp::ParseInteger(item.key);
    if (!ends_integers) position = PlaceOfInteger(items, item.key);
  }
  if (!EditFlat(position, old ? 1 : 0, &item)) return std::nullopt;
  if (ends_integers) PackedItems::Mark(key_.Resize(key_.Bytes().size()));
  return !old;
}

bool Collection::PutInTree(const Item& item) {
  if (type_ == Type::kSortedSet && key_.transaction().store().has_cold_values()) {
    // Every page is read before either tree changes.
    tree().Find(SortKeyOf(Order::kValue, item), pager());
    if (const std::optional<Item> old = Find(item.key)) tree().Find(SortKeyOf(Order::kValue, *old), pager());
  }
  const bool added = tree_by_name().Put(item, pager(), [&](const Item& old) {
    Release(old);
    if (type_ == Type::kSortedSet) tree().Erase(SortKeyOf(Order::kValue, old), pager(), kIgnoreOld);
  });
  if (type_ == Type::kSortedSet) {
    // The erasure may have moved a boundary onto a leaf that is on disk, and it is too late to miss.
    key_.transaction().journal().Change(key_.partition());
    tree().Put(item, pager(), kIgnoreOld);
  }
  key_.Count({.bytes = BytesOf(item)});
  if (added && key_.undo().enabled()) [[unlikely]]
    key_.Reverse({.op = Op::kEraseItem, .name = item.key});
  return added;
}

bool Collection::Erase(std::string_view name) {
  if (is_tree()) {
    // A checkpoint's image of a tree costs too much to take for an erasure that finds nothing.
    if (key_.NeedsImage() && !Find(name)) return false;
    BeforeChange();
    const bool erased = tree_by_name().Erase(NameKey(name), pager(), [&](const Item& old) {
      if (type_ == Type::kSortedSet) tree().Erase(SortKeyOf(Order::kValue, old), pager(), kIgnoreOld);
      Release(old);
    });
    if (!erased) return false;
  } else {
    const std::optional<size_t> position = flat().Find(name);
    if (!position) return false;
    BeforeChange();
    EditFlat(*position, 1, nullptr);
  }
  key_.AfterChange({.op = Op::kEraseItem, .name = name});
  TellFollower(name, nullptr);
  DeleteIfEmpty();
  return true;
}

uint64_t Collection::ScanByHash(uint64_t cursor, size_t count,
                                absl::FunctionRef<void(const Item&)> visit) const {
  if (!is_tree()) {
    ForEach(visit);
    return 0;
  }
  if (cursor >> (64 - kCursorShift) != 0) return 0;
  Tree& by_hash = tree_by_name();
  const size_t first = by_hash.LowerBound({.rank = cursor << kCursorShift}, pager());
  const auto expected = static_cast<ptrdiff_t>(std::min(count, by_hash.size()));
  size_t seen = 0;
  for (Tree::Cursor walk = by_hash.Seek(first, expected, pager()); walk.valid(); walk.Next(), ++seen) {
    const Item item = walk.item();
    // Items that share a cursor stay in one batch.
    if (seen + 1 >= count) {
      const uint64_t next = ItemHash(item.key) >> kCursorShift;
      if (seen >= count && next != cursor) return next;
      cursor = next;
    }
    visit(item);
  }
  return 0;
}

bool Collection::AppendLeaf(const Record& record) {
  const bool is_whole = record.op == Op::kAddWholeLeaf;
  const std::optional<LeafSummary> leaf = DecodeLeafSummary(is_whole ? record.name : record.value);
  if (!leaf || !is_tree() || record.type > (trees().by_name ? 1 : 0)) return false;
  const PageRef page = is_whole ? PageRef::Make(record.value) : PageRef(record.address);
  if (is_whole) {
    page.page()->set_address(record.address);
    BeforeChange();
  }
  (record.type == 0 ? tree() : *trees().by_name).AppendLeaf(*leaf, page);
  if (record.type == 0) key_.Count({.bytes = leaf->bytes});
  key_.keyspace().NoteDeadline(key_.hashed_name().hash, leaf->earliest);
  if (is_whole) {
    key_.AfterChange(record);
    key_.transaction().journal().Track(page);
  } else {
    key_.transaction().store().NoteColdValue();
  }
  if (IsFollowed(type_) && key_.follower() != nullptr) {
    trees().derived.Clear();
    key_.follower()->OnValue(key_);
  }
  return true;
}

Deadline Collection::earliest_deadline() const {
  if (!exists() || !key_.entry()->may_have_expiring_items()) return kNever;
  return is_tree() ? tree().earliest_deadline() : flat().EarliestDeadline();
}

size_t Collection::EraseExpired(size_t limit) {
  const Deadline now = key_.transaction().expiry_now();
  if (earliest_deadline() >= now) return 0;
  const bool lasts = key_.transaction().BeginIncidentalChange();
  size_t erased = 0;
  if (is_tree()) {
    BeforeChange();
    erased = tree().EraseExpired(now, limit, pager(), [&](const Item& old) {
      key_.Mention(old.key);
      Release(old);
      key_.AfterChange({.op = Op::kEraseItem, .name = old.key});
    });
    DeleteIfEmpty();
  } else {
    std::vector<std::string> names;
    ForEach([&](const Item& item) {
      if (item.deadline < now && names.size() < limit) names.emplace_back(item.key);
    });
    for (const std::string& name : names) {
      key_.Mention(name);
      erased += Erase(name) ? 1 : 0;
    }
  }
  if (lasts) key_.transaction().stats().expired_items.Add(erased);
  if (erased > 0) Notify("hexpired");
  return erased;
}

}  // namespace cairn
