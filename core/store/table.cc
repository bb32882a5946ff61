#include "core/store/table.h"

#include <algorithm>
#include <memory>

#include "core/pages/memory.h"

namespace cairn {
namespace {

// Fuller buckets would send too many look-ups to a second cache line.
constexpr size_t kMaxLoadPercent = 82;

constexpr size_t CapacityOf(size_t buckets) {
  return buckets == 1 ? Bucket::kSlots : buckets * Bucket::kSlots * kMaxLoadPercent / 100;
}

constexpr size_t DueTicksOf(size_t buckets) {
  return (buckets + Table::kBucketsPerDueTick - 1) / Table::kBucketsPerDueTick;
}

constexpr size_t BytesOf(size_t buckets) {
  const size_t due_lines = (DueTicksOf(buckets) * sizeof(DueTick) + sizeof(Bucket) - 1) / sizeof(Bucket);
  return sizeof(Table::Header) + (buckets + due_lines) * sizeof(Bucket);
}

constexpr size_t MostBucketsIn(size_t bytes) {
  size_t buckets = bytes / sizeof(Bucket);
  while (BytesOf(buckets) > bytes) --buckets;
  return buckets;
}

constexpr size_t kLargestTable = MostBucketsIn(Table::kMaxBuckets * sizeof(Bucket));

}  // namespace

Table Table::Empty() {
  struct Layout {
    Header header;
    Bucket bucket;
    DueTick due = kNeverDue;
  };
  static constexpr Layout kLayout;
  return {&kLayout.bucket, 1, 0};
}

size_t Table::MaxCapacity() { return CapacityOf(kLargestTable); }

Table Table::Create(size_t capacity, unsigned depth) {
  const size_t needed =
      capacity <= Bucket::kSlots ? 1 : capacity * 100 / (Bucket::kSlots * kMaxLoadPercent) + 1;
  const size_t buckets = MostBucketsIn(AllocationSize(BytesOf(std::min(needed, kLargestTable))));
  auto* const header =
      new (Allocate(BytesOf(buckets))) Header{.capacity = static_cast<uint32_t>(CapacityOf(buckets))};
  const Table table(header + 1, buckets, depth);
  std::uninitialized_default_construct_n(table.buckets(), buckets);
  std::fill_n(&table.due(0), DueTicksOf(buckets), kNeverDue);
  return table;
}

void Table::Destroy() const {
  if (header().capacity > 0) Free(&header(), BytesOf(bucket_count()));
}

Slot* Table::Insert(uint64_t hash, Slot slot) const {
  ++header().size;
  for (size_t index = HomeOf(hash);; index = After(index)) {
    Bucket& bucket = buckets()[index];
    if (const uint64_t empty = bucket.Matches(0); empty != 0) {
      bucket.tags[Bucket::FirstOf(empty)] = Bucket::TagOf(hash);
      return &(bucket.slots[Bucket::FirstOf(empty)] = slot);
    }
    if (bucket.passed != Bucket::kManyPassed) ++bucket.passed;
  }
}

void Table::Erase(uint64_t hash, Slot* slot) const {
  --header().size;
  const size_t holder = (reinterpret_cast<char*>(slot) - static_cast<char*>(address())) / sizeof(Bucket);
  for (size_t index = HomeOf(hash); index != holder; index = After(index)) {
    if (buckets()[index].passed != Bucket::kManyPassed) --buckets()[index].passed;
  }
  buckets()[holder].tags[slot - buckets()[holder].slots.data()] = 0;
  *slot = Slot();
}

__attribute__((no_sanitize("thread"))) bool Table::PrefetchEntry(uint64_t hash, size_t& bucket) const {
  const auto* const words = reinterpret_cast<const volatile uint64_t*>(buckets() + bucket);
  const uint64_t tags = words[0];
  const uint64_t matches = Bucket::Matches(tags, Bucket::TagOf(hash));
  if (matches == 0) {
    const bool is_missing = tags >> 56 == 0;
    // Adding the key would count it there.
    is_missing ? __builtin_prefetch(&header()) : __builtin_prefetch(buckets() + (bucket = After(bucket)));
    return is_missing;
  }
  // Nearly always one and the same, and then the second costs less than a branch would.
  const auto* const first = reinterpret_cast<const char*>(words[1 + Bucket::FirstOf(matches)] << 16 >> 16);
  const auto* const last = reinterpret_cast<const char*>(words[std::bit_width(matches) / 8] << 16 >> 16);
  __builtin_prefetch(first);
  __builtin_prefetch(last + 63);
  return true;
}

}  // namespace cairn
