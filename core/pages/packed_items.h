// Items packed into one run of bytes: a small collection, or a leaf of a tree. The bytes hold no
// pointers and need no alignment, so they are the same in an entry, in a page and on disk.
//
// Invariant: no bytes at all are zero items, and a run with more than one item is at most
// kMaxPackedBytes long. Nothing here allocates; the owner of the bytes does.
#pragma once

#include <optional>
#include <string_view>

#include "core/pages/item.h"

namespace cairn {

inline constexpr size_t kMaxPackedBytes = 65535;

class PackedItems {
 public:
  explicit PackedItems(std::string_view bytes) : bytes_(bytes) {}

  size_t size() const;
  Item operator[](size_t position) const;

  // The position of the item with this key, whatever the order.
  std::optional<size_t> Find(std::string_view key) const;
  // The number of items before `target`, given that they are in `order`.
  size_t LowerBound(Order order, const SortKey& target) const;

  // The sum of Item::bytes() over `count` items from `first`.
  size_t ItemBytes(size_t first, size_t count) const;
  // Constant time when no item has a deadline.
  Deadline EarliestDeadline() const;

  // One bit for the owner's use. Edits keep it, and it starts out clear.
  bool marked() const;
  static void Mark(char* bytes);

 private:
  std::string_view bytes_;
};

// Replaces `count` items from `position` by `item`, or by nothing if it is null. It works in two
// steps so that the owner can make room between them. `item` must not point into the run.
class PackedEdit {
 public:
  PackedEdit(std::string_view bytes, size_t position, size_t count, const Item* item);

  size_t new_size() const;
  // `bytes` holds the run, perhaps at a new place, and has room for the larger of both sizes.
  void Apply(char* bytes) const;
};

}  // namespace cairn
