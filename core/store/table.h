// One hash table of the index. It covers the hashes that share their partition and `depth` more bits.
//
// Invariant: a key's home bucket grows with its hash. A key lies in its home or, if that was full,
// further on, and each bucket counts the keys that passed over it. A table never grows: the keyspace
// replaces it. Only the holder of the partition's lock may use it, apart from Prefetch*().
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "core/store/entry.h"
#include "core/store/hash.h"
#include "core/store/usage_mark.h"

namespace cairn {

// An entry's address, which on Linux fits 48 bits, and its usage mark.
class Slot {
 public:
  Slot() = default;
  Slot(Entry* entry, UsageMark mark)
      : bits_(reinterpret_cast<uint64_t>(entry) | uint64_t{mark.bits()} << 48) {}

  Entry* entry() const { return reinterpret_cast<Entry*>(bits_ & ((uint64_t{1} << 48) - 1)); }
  UsageMark mark() const { return UsageMark(static_cast<uint16_t>(bits_ >> 48)); }
  void set_entry(Entry* entry) { *this = Slot(entry, mark()); }
  void set_mark(UsageMark mark) { *this = Slot(entry(), mark); }

 private:
  uint64_t bits_ = 0;
};

struct alignas(64) Bucket {
  static constexpr size_t kSlots = 7;

  static uint8_t TagOf(uint64_t hash) { return std::max<uint8_t>(static_cast<uint8_t>(hash), 1); }

  // The top bit of each byte whose slot has this tag. An empty slot has tag 0.
  static uint64_t Matches(uint64_t first_word, uint8_t tag) {
    constexpr uint64_t kLow = 0x7f7f7f7f7f7f7f7f;
    const uint64_t difference = first_word ^ (uint64_t{0x0101010101010101} * tag);
    return ~(((difference & kLow) + kLow) | difference) & kAllSlots;
  }
  uint64_t Matches(uint8_t tag) const {
    return Matches(io::Load<uint64_t>(reinterpret_cast<const char*>(this)), tag);
  }
  uint64_t Occupied() const { return Matches(0) ^ kAllSlots; }
  static size_t FirstOf(uint64_t matches) { return std::countr_zero(matches) / 8; }

  static constexpr uint64_t kAllSlots = 0x0080808080808080;
  static constexpr uint8_t kManyPassed = 255;  // It then stays so.

  std::array<uint8_t, kSlots> tags{};
  uint8_t passed = 0;
  std::array<Slot, kSlots> slots{};
};

// A time in units of 64 ms since the store started. Nothing in its bucket is due before it.
using DueTick = uint32_t;
inline constexpr DueTick kNeverDue = std::numeric_limits<DueTick>::max();

// A handle of one word, so that finding a bucket reads nothing of the table itself.
class Table {
 public:
  static constexpr size_t kMaxBuckets = 1024;
  static constexpr unsigned kMaxDepth = 16;
  static constexpr size_t kBucketsPerDueTick = 2;

  struct alignas(64) Header {
    uint32_t size = 0;
    uint32_t capacity = 0;
    DueTick earliest = kNeverDue;
  };

  // One with no capacity, which needs no Destroy().
  static Table Empty();
  // With room for at least `capacity` keys, or as many as a table can hold.
  static Table Create(size_t capacity, unsigned depth);
  static size_t MaxCapacity();
  // Leaves the entries alone.
  void Destroy() const;

  explicit Table(uint64_t bits) : bits_(bits) {}
  Table(const void* address, size_t buckets, unsigned depth)
      : bits_(reinterpret_cast<uint64_t>(address) | uint64_t{buckets} << 48 | uint64_t{depth} << 59) {}

  uint64_t bits() const { return bits_; }
  void* address() const { return reinterpret_cast<void*>(bits_ & ((uint64_t{1} << 48) - 1)); }
  size_t bucket_count() const { return bits_ >> 48 & 0x7ff; }
  unsigned depth() const { return bits_ >> 59; }

  Bucket* buckets() const { return static_cast<Bucket*>(address()); }
  Header& header() const { return static_cast<Header*>(address())[-1]; }
  DueTick& due(size_t bucket) const {
    return reinterpret_cast<DueTick*>(buckets() + bucket_count())[bucket / kBucketsPerDueTick];
  }

  size_t HomeOf(uint64_t hash) const {
    return ((hash << (kPartitionBits + depth()) >> (64 - kHomeBits)) * bucket_count()) >> kHomeBits;
  }
  // The first position whose home is `bucket`, which may be one past the last. `within` is any in the table.
  ScanPosition StartOf(size_t bucket, ScanPosition within) const {
    const unsigned width = kScanBits - kPartitionBits - depth();
    const uint64_t local = ((uint64_t{bucket} << kHomeBits) + bucket_count() - 1) / bucket_count();
    return (within >> width << width) + (local << (width - kHomeBits));
  }
  size_t After(size_t bucket) const { return bucket + 1 == bucket_count() ? 0 : bucket + 1; }

  template <typename Predicate>
  [[gnu::always_inline]] Slot* Find(uint64_t hash, const Predicate& is_wanted) const {
    const uint8_t tag = Bucket::TagOf(hash);
    size_t index = HomeOf(hash);
    for (size_t left = bucket_count(); left > 0; --left, index = After(index)) {
      Bucket& bucket = buckets()[index];
      for (uint64_t matches = bucket.Matches(tag); matches != 0; matches &= matches - 1) {
        Slot& slot = bucket.slots[Bucket::FirstOf(matches)];
        if (is_wanted(*slot.entry())) [[likely]]
          return &slot;
      }
      if (bucket.passed == 0) break;
    }
    return nullptr;
  }

  // The table must have room.
  Slot* Insert(uint64_t hash, Slot slot) const;
  void Erase(uint64_t hash, Slot* slot) const;

  [[gnu::always_inline]] void PrefetchBucket(uint64_t hash) const {
    __builtin_prefetch(buckets() + HomeOf(hash), 1);
  }
  // May race with a writer, which costs a useless prefetch and nothing else. If the key may lie
  // further on, it prefetches the next bucket instead, moves `bucket` there and returns false.
  bool PrefetchEntry(uint64_t hash, size_t& bucket) const;
  void PrefetchEntry(uint64_t hash) const {
    size_t home = HomeOf(hash);
    PrefetchEntry(hash, home);
  }

 private:
  static constexpr unsigned kHomeBits = kScanBits - kPartitionBits - kMaxDepth;

  uint64_t bits_;
};

}  // namespace cairn
