// The items of any type but a string, whether they are packed flat or in trees.
// It knows their order and nothing else of their meaning.
//
// A missing key is an empty collection: the first item creates the key, and the last one to go
// deletes it. Items that it returns are valid until the key changes, and must not be passed to a
// call that changes the same key. It returns expired items like any other.
//
//   type        item                  as a tree, in order of   flat, in order of
//   list        value                 position                 position
//   set         key                   hash                     number while all are integers, else arrival
//   hash        key, value, deadline  key                      arrival
//   sorted set  key, 8-byte value     value, then key          the same
//   stream      key, value            key                      the same
//   vector set  key, value            key                      never flat
//   annexed     key, value            key                      arrival
#pragma once

#include <optional>
#include <type_traits>

#include "core/pages/byte_range.h"
#include "core/pages/packed_items.h"
#include "core/pages/tree.h"
#include "core/store/key.h"

namespace cairn {

class Collection {
 public:
  // kWrongType if the key holds something else.
  static Result<Collection> Open(Transaction& transaction, std::string_view name, Type type) {
    const Key key = transaction.Open(name);
    if (key.IsOtherThan(type)) return kWrongType;
    return Collection(key, type);
  }
  // The key is missing or has this type.
  Collection(const Key& key, Type type) : key_(key), type_(type) {}

  Key& key() { return key_; }
  const Key& key() const { return key_; }
  bool exists() const { return key_.exists(); }
  bool is_tree() const { return exists() && key_.entry()->form() == Entry::Form::kTree; }
  size_t size() const { return is_tree() ? tree().size() : flat().size(); }
  // Of a flat set: whether it has only ever held integers.
  bool holds_only_integers() const { return !is_tree() && !flat().marked(); }

  // By position, in the order above.
  Item At(size_t position) const { return is_tree() ? tree().At(position, pager()) : flat()[position]; }
  void EraseRange(size_t position, size_t count);

  // Visits up to `count` items from `first`, until `visit` returns false if it returns anything. An
  // item is valid during its visit only, and `visit` must not change this key.
  template <typename Visit>
  void Walk(size_t first, size_t count, Direction direction, const Visit& visit) const;
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    Walk(0, size(), Direction::kForward, visit);
  }

  // Appends to a list, and puts into any other type. It may reorder `items`.
  void AddAll(std::span<Item> items);

  // Lists.
  void InsertAt(size_t position, std::string_view value);
  void ReplaceAt(size_t position, std::string_view value);

  // The other types.
  std::optional<Item> Find(std::string_view name) const;
  // Returns whether the item is new.
  bool Put(const Item& item);
  bool Erase(std::string_view name);
  // The number of items before `target`. Not for a flat set or hash.
  size_t LowerBound(const SortKey& target) const;

  // Sets and sorted sets: visits about `count` items from a cursor, or all of a flat collection.
  // Returns the next cursor, which is 0 at the end.
  uint64_t ScanByHash(uint64_t cursor, size_t count, absl::FunctionRef<void(const Item&)> visit) const;

  // A large set's items are in order of hash, so several can be walked side by side.
  bool is_large_set() const { return is_tree() && type_ == Type::kSet; }
  Tree::Cursor Begin() const { return tree().Seek(0, static_cast<ptrdiff_t>(size()), pager()); }

  // Hashes. `visit` is as for Walk(), and gets at most `expected` items unless it passes over some.
  void WalkRange(const ByteRange& range, Direction direction, size_t expected,
                 absl::FunctionRef<bool(const Item&)> visit) const;
  // Returns how many items went. It makes one record, and drops the leaves between its ends unread.
  size_t EraseRange(const ByteRange& range);
  // The earliest deadline is never later than the true one.
  Deadline earliest_deadline() const;
  // Erases up to `limit` items whose deadline has passed, and returns how many.
  size_t EraseExpired(size_t limit);

  // Applies a record that adds a leaf. Only a whole leaf is logged. Returns false if it does not fit.
  bool AppendLeaf(const Record& record);

  // Tells of an event of this type's class, and then that the key is gone if it is.
  void Notify(std::string_view event) const {
    key_.Notify(EventClassOf(type_), event);
    if (!exists()) key_.Notify(EventClass::kGeneric, "del");
  }

 private:
  Pager& pager() const { return key_.transaction().pager(); }
  Trees& trees() const { return key_.entry()->trees(); }
  Tree& tree() const { return trees().items; }
  PackedItems flat() const { return PackedItems(key_.Bytes()); }
  Tree& tree_by_name() const { return trees().named(); }
  SortKey NameKey(std::string_view name) const { return SortKeyOf(tree_by_name().order(), {.key = name}); }

  void BeforeChange();
  // Returns false, having changed nothing, if the result should be a tree.
  bool EditFlat(size_t position, size_t count, const Item* item);
  void BecomeTree();
  // Makes a missing key flat with all of them at once, unless they do not fit or a name is repeated.
  bool TryToPack(std::span<Item> items);
  ItemSpan SpanInTree(const ByteRange& range) const;
  void SetPacked(std::span<const Item> items, bool marked);
  std::optional<bool> PutFlat(const Item& item);
  bool PutInTree(const Item& item);
  // Accounts for an item that is about to leave a tree, or to be replaced in it.
  void Release(const Item& old);
  void DeleteIfEmpty();
  void TellFollower(std::string_view name, const Item* item) const {
    if (IsFollowed(type_) && key_.follower() != nullptr) [[unlikely]]
      key_.follower()->OnItem(key_, name, item);
  }

  Key key_;
  Type type_;
};

template <typename Visit>
void Collection::Walk(size_t first, size_t count, Direction direction, const Visit& visit) const {
  const auto goes_on = [&](const Item& item) {
    if constexpr (std::is_void_v<decltype(visit(item))>) {
      visit(item);
      return true;
    } else {
      return visit(item);
    }
  };
  const auto step = static_cast<ptrdiff_t>(direction);
  if (!is_tree()) {
    const PackedItems items = flat();
    for (size_t position = first; count > 0 && position < items.size() && goes_on(items[position]); --count) {
      position += step;
    }
    return;
  }
  if (count == 0) return;
  const auto expected = static_cast<ptrdiff_t>(std::min(count, tree().size()));
  for (Tree::Cursor cursor = tree().Seek(first, step * expected, pager());
       cursor.valid() && goes_on(cursor.item()) && --count > 0;) {
    direction == Direction::kForward ? cursor.Next() : cursor.Previous();
  }
}

}  // namespace cairn
