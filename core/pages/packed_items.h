// Items packed into one run of bytes: a small collection, or a leaf of a tree. The bytes hold no
// pointers and need no alignment, so they are the same in an entry, in a page and on disk.
//
// Invariant: no bytes at all are zero items, and a run with more than one item is at most
// kMaxPackedBytes long. Nothing here allocates; the owner of the bytes does.
//
// The layout is part of the data format. Numbers are little-endian.
//
//   header        4 bytes   bit 0: the owner's mark      bit 3: there are fingerprints
//                           bit 1: items have keys       bits 4-16: how many have a deadline
//                           bit 2: items have values     bits 17-31: how many items there are
//   items                   with bits 1 and 2 both set: a varint of (key size * 2 + has a deadline),
//                           the 8-byte deadline if any, the key, the value; otherwise the bare key
//                           or value. A deadline sets both bits.
//   offsets       2 each    where the item starts in the run. It ends where the next one, or this
//                           table, starts.
//   fingerprints  1 each    the low byte of ItemHash(key). Present from 16 items with keys, and
//                           optional below that.
//
// The tables come last so that an edit moves only the items after it.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/pages/item.h"
#include "io/bytes.h"

namespace cairn {

inline constexpr size_t kMaxPackedBytes = 65535;

// A run's header, unpacked.
struct PackedHeader {
  static constexpr size_t kBytes = 4;
  static constexpr uint32_t kMarked = 1, kKeys = 2, kValues = 4, kFingerprints = 8;
  static constexpr uint32_t kTagged = kKeys | kValues;

  static PackedHeader Of(std::string_view run) {
    const uint32_t bits = run.empty() ? 0 : io::Load<uint32_t>(run.data());
    return {bits & 0xf, bits >> 4 & 0x1fff, bits >> 17};
  }
  void Write(char* run) const { io::Store<uint32_t>(run, flags | deadlines << 4 | count << 17); }

  bool has(uint32_t wanted) const { return (flags & wanted) == wanted; }
  size_t table_bytes() const { return size_t{count} * (has(kFingerprints) ? 3 : 2); }

  uint32_t flags = 0;
  uint32_t deadlines = 0;
  uint32_t count = 0;
};

class PackedItems {
 public:
  explicit PackedItems(std::string_view bytes)
      : bytes_(bytes.data()),
        header_(PackedHeader::Of(bytes)),
        table_(bytes.size() - header_.table_bytes()) {}

  size_t size() const { return header_.count; }
  [[gnu::always_inline]] Item operator[](size_t position) const {
    const char* at = bytes_ + StoredOffset(position);
    const char* end = bytes_ + Offset(position + 1);
    if (!header_.has(PackedHeader::kTagged)) {
      const std::string_view whole(at, end - at);
      const std::string_view none = whole.substr(0, 0);
      return header_.has(PackedHeader::kKeys) ? Item{whole, none} : Item{none, whole};
    }
    size_t tag = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at++);
      tag |= size_t{byte & 0x7fU} << shift;
      if (byte < 0x80) [[likely]]
        break;
    }
    Deadline deadline = kNever;
    if ((tag & 1) != 0) {
      deadline = io::Load<Deadline>(at);
      at += sizeof deadline;
    }
    const char* value = at + tag / 2;
    return {{at, tag / 2}, {value, static_cast<size_t>(end - value)}, deadline};
  }

  // The position of the item with this key, whatever the order.
  std::optional<size_t> Find(std::string_view key) const {
    return Find(key, header_.has(PackedHeader::kFingerprints) ? ItemHash(key) : 0);
  }
  // The same, for a caller that has ItemHash(key) at hand.
  std::optional<size_t> Find(std::string_view key, uint64_t hash) const {
    const size_t position = PositionOf(key, hash);
    return position == size() ? std::nullopt : std::optional(position);
  }
  // Asks the cache for the items that such a search would compare.
  void PrefetchCandidates(uint64_t hash) const;
  // The number of items before `target`, given that they are in `order`.
  size_t LowerBound(Order order, const SortKey& target) const;

  // The sum of Item::bytes() over `count` items from `first`.
  size_t ItemBytes(size_t first, size_t count) const;
  // Constant time when no item has a deadline. A caller that knows that none is before `floor`
  // lets the search stop there.
  Deadline EarliestDeadline(Deadline floor = 0) const;

  // One bit for the owner's use. Edits keep it while an item is left, and it starts out clear.
  bool marked() const { return header_.has(PackedHeader::kMarked); }
  static void Mark(char* bytes) { bytes[0] |= PackedHeader::kMarked; }

 private:
  friend class PackedEdit;

  size_t StoredOffset(size_t position) const { return io::Load<uint16_t>(bytes_ + table_ + 2 * position); }
  size_t Offset(size_t position) const { return position == size() ? table_ : StoredOffset(position); }
  // The first position whose fingerprint fits, if there are any, and that `is_wanted`; or size().
  size_t FirstCandidate(uint64_t hash, const auto& is_wanted) const;
  size_t PositionOf(std::string_view key, uint64_t hash) const;

  const char* bytes_;
  PackedHeader header_;
  uint32_t table_;
};

// Replaces `count` items from `position` by `item`, or by nothing if it is null. It works in two
// steps so that the owner can make room between them. `item` must not point into the run.
class PackedEdit {
 public:
  PackedEdit(std::string_view bytes, size_t position, size_t count, const Item* item);

  // Zero if no item is left. Several items that need more than kMaxPackedBytes cannot be applied.
  size_t new_size() const { return new_size_; }
  // `bytes` holds the run, perhaps at a new place, and has room for the larger of both sizes.
  void Apply(char* bytes) const;

 private:
  Item ItemAfterEdit(const PackedItems& old, size_t position) const;
  void Shift(char* bytes) const;
  void Reencode(char* bytes) const;

  Item item_;
  size_t position_;
  size_t removed_;
  size_t added_;  // Zero or one.
  size_t old_size_;
  size_t new_size_ = 0;
  PackedHeader header_;  // After the edit.
  bool reencode_ = false;
};

// Makes a run of many items in linear time. They must outlive it.
class PackedBuilder {
 public:
  explicit PackedBuilder(std::span<const Item> items);

  // Several items that need more than kMaxPackedBytes cannot be written.
  size_t size() const { return size_; }
  void Write(char* bytes) const;

 private:
  std::span<const Item> items_;
  PackedHeader header_;
  size_t size_;
};

}  // namespace cairn
