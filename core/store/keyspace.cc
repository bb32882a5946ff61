#include "core/store/keyspace.h"

#include <glog/logging.h>

#include <algorithm>
#include <cmath>

#include "core/pages/memory.h"

namespace cairn {
namespace {

// Small steps keep a key's share of the index under 16 bytes.
constexpr size_t kGrowthPercent = 112;
// Reserving is one step, so it is kept to a fraction of a second.
constexpr uint64_t kMaxReservedKeys = 16 << 20;
constexpr size_t kShrinkBelowOneIn = 4;
constexpr size_t kPrefetchedBuckets = 3;

template <typename Visit>
void ForEachSlot(Bucket& bucket, const Visit& visit) {
  for (uint64_t left = bucket.Occupied(); left != 0; left &= left - 1)
    visit(bucket.slots[Bucket::FirstOf(left)]);
}

// Inlined, because GCC drops a call to a function that only prefetches.
[[gnu::always_inline]] inline void PrefetchEntries(const Bucket& bucket) {
  for (const Slot& slot : bucket.slots)
    __builtin_prefetch(slot.entry() != nullptr ? static_cast<const void*>(slot.entry()) : &bucket);
}

[[gnu::always_inline]] inline void PrefetchPages(const Bucket& bucket) {
  for (const Slot& slot : bucket.slots) {
    const Entry* const entry = slot.entry();
    if (entry != nullptr && entry->paged() && !entry->cold()) __builtin_prefetch(entry->resident_page());
  }
}

template <typename Visit>
void ForEachSlot(Table table, const Visit& visit) {
  for (size_t index = 0; index < table.bucket_count(); ++index) {
    if (index + kPrefetchedBuckets < table.bucket_count())
      PrefetchEntries(table.buckets()[index + kPrefetchedBuckets]);
    ForEachSlot(table.buckets()[index], visit);
  }
}

size_t DirectoryBytes(unsigned depth) { return sizeof(uint64_t) << depth; }

}  // namespace

Keyspace::Keyspace(const IndexContext& context) : context_(context), shares_(context.workers) {
  for (Link& root : roots_) root.store(Table::Empty().bits(), std::memory_order_relaxed);
}

Keyspace::~Keyspace() {
  while (Dismantle([](OwnedEntry) {})) {
  }
}

Slot* Keyspace::Insert(uint64_t hash, Slot slot) {
  if (names_) [[unlikely]]
    names_->Add(hash, slot.entry()->name());
  Table table = TableFor(hash);
  while (table.header().size == table.header().capacity) [[unlikely]] {
      Rebuild(table, hash);
      table = TableFor(hash);
    }
  return table.Insert(hash, slot);
}

void Keyspace::Erase(uint64_t hash, Slot* slot) {
  if (names_) [[unlikely]]
    names_->Remove(hash, slot->entry()->name());
  const Table table = TableFor(hash);
  table.Erase(hash, slot);
  if (table.bucket_count() > 4 && table.header().size < table.header().capacity / kShrinkBelowOneIn)
      [[unlikely]] {
    Rebuild(table, hash);
  }
}

void Keyspace::Reserve(uint64_t keys) {
  const uint64_t each = std::min(keys, kMaxReservedKeys) / kPartitions;
  if (each < Bucket::kSlots) return;
  // Hashes fall unevenly, by about the square root.
  const auto capacity_at = [&](unsigned depth) {
    return (each >> depth) + static_cast<uint64_t>(2 * std::sqrt(each >> depth));
  };
  unsigned depth = 0;
  while (capacity_at(depth) > Table::MaxCapacity()) ++depth;
  for (uint64_t partition = 0; partition < kPartitions; ++partition) {
    if (roots_[partition].load(std::memory_order_relaxed) != Table::Empty().bits()) continue;
    for (uint64_t part = 0; part < uint64_t{1} << depth; ++part)
      Install(Table::Create(capacity_at(depth), depth), (partition << depth | part)
                                                            << (64 - kPartitionBits - depth));
  }
}

void Keyspace::Rebuild(Table old, uint64_t hash) {
  const size_t size = old.header().size;
  const bool splits = size == Table::MaxCapacity();
  const unsigned depth = old.depth() + (splits ? 1 : 0);
  CHECK_LE(depth, Table::kMaxDepth);
  const uint64_t half_bit = splits ? uint64_t{1} << (64 - kPartitionBits - depth) : 0;

  struct Moving {
    uint64_t hash;
    Slot slot;
    DueTick due;
  };
  const bool has_deadlines = old.header().earliest != kNeverDue;
  std::vector<Moving> moving;
  moving.reserve(size);
  std::array<size_t, 2> sizes{};
  ForEachSlot(old, [&](const Slot& slot) {
    const uint64_t moved = HashName(slot.entry()->name(), context_.seed);
    const DueTick due = has_deadlines
                            ? context_.TickOf(slot.entry()->Due(context_.StartOf(old.due(old.HomeOf(moved)))))
                            : kNeverDue;
    moving.push_back({moved, slot, due});
    ++sizes[(moved & half_bit) != 0 ? 1 : 0];
  });

  const auto create = [&](size_t keys) { return Table::Create(keys * kGrowthPercent / 100 + 2, depth); };
  const Table low = create(sizes[0]);
  const Table high = splits ? create(sizes[1]) : low;
  for (const Moving& key : moving) {
    const Table table = (key.hash & half_bit) != 0 ? high : low;
    table.Insert(key.hash, key.slot);
    if (key.due == kNeverDue) continue;
    DueTick& due = table.due(table.HomeOf(key.hash));
    due = std::min(due, key.due);
    table.header().earliest = std::min(table.header().earliest, key.due);
  }
  Install(low, hash & ~half_bit);
  if (splits) Install(high, hash | half_bit);
  context_.reclaimer.Retire([old] { old.Destroy(); });
}

void Keyspace::Install(Table table, uint64_t hash) {
  Link& root_link = roots_[PartitionOf(hash)];
  if (table.depth() == 0) return root_link.store(table.bits(), std::memory_order_release);

  Table root(root_link.load(std::memory_order_relaxed));
  if (table.depth() > root.depth()) {
    const Table old = root;
    root = Table(Allocate(DirectoryBytes(table.depth())), 0, table.depth());
    for (size_t i = 0; i < size_t{1} << root.depth(); ++i) {
      new (&DirectoryOf(root)[i]) Link(old.depth() == 0 ? old.bits() : DirectoryOf(old)[i / 2].load());
    }
    root_link.store(root.bits(), std::memory_order_release);
    if (old.depth() > 0)
      context_.reclaimer.Retire([old] { Free(old.address(), DirectoryBytes(old.depth())); });
  }
  const unsigned spare_bits = root.depth() - table.depth();
  Link* const first = DirectoryOf(root) + (hash << kPartitionBits >> (64 - table.depth()) << spare_bits);
  for (size_t i = 0; i < size_t{1} << spare_bits; ++i)
    first[i].store(table.bits(), std::memory_order_release);
}

ScanPosition Keyspace::Visit(ScanPosition from, size_t buckets, Visitor visit) {
  const Table table = TableFor(FirstHashAt(from));
  const size_t first = table.HomeOf(FirstHashAt(from));
  const size_t end =
      table.header().size == 0 ? table.bucket_count() : std::min(first + buckets, table.bucket_count());
  if (table.header().size > 0) VisitBuckets(table, first, end, from, visit);
  return table.StartOf(end, from);
}

void Keyspace::VisitBuckets(Table table, size_t first, size_t end, ScanPosition from, Visitor visit) const {
  const ScanPosition until = table.StartOf(end, from);
  for (size_t index = first; index < std::min(end, first + kPrefetchedBuckets); ++index) {
    PrefetchEntries(table.buckets()[index]);
  }
  size_t index = first;
  for (size_t seen = 1; seen <= table.bucket_count(); ++seen, index = table.After(index)) {
    if (first + seen + kPrefetchedBuckets <= end)
      PrefetchEntries(table.buckets()[index + kPrefetchedBuckets]);
    if (first + seen < end) PrefetchPages(table.buckets()[index + 1]);
    ForEachSlot(table.buckets()[index], [&](Slot& slot) {
      const uint64_t hash = HashName(slot.entry()->name(), context_.seed);
      if (ScanPositionOf(hash) >= from && ScanPositionOf(hash) < until) visit(slot, hash);
    });
    if (first + seen >= end && table.buckets()[index].passed == 0) break;
  }
}

void Keyspace::NoteDeadline(uint64_t hash, Deadline deadline) {
  const DueTick tick = context_.TickOf(deadline);
  const Table table = TableFor(hash);
  DueTick& due = table.due(table.HomeOf(hash));
  if (tick >= due) return;
  due = tick;
  if (tick >= table.header().earliest) return;
  table.header().earliest = tick;
  LowerEarliest(PartitionOf(hash), tick);
}

void Keyspace::LowerEarliest(size_t partition, DueTick tick) {
  std::atomic<DueTick>& earliest = shares_[context_.WorkerOf(partition)].earliest;
  for (DueTick seen = earliest.load(); tick < seen && !earliest.compare_exchange_weak(seen, tick);) {
  }
}

ScanPosition Keyspace::VisitDue(ScanPosition from, Deadline now, size_t limit, Visitor visit) {
  const Table table = TableFor(FirstHashAt(from));
  const size_t count = table.bucket_count();
  const DueTick now_tick = context_.TickOf(now);
  if (table.header().earliest <= now_tick) {
    size_t found = 0;
    size_t first = table.HomeOf(FirstHashAt(from)) / Table::kBucketsPerDueTick * Table::kBucketsPerDueTick;
    for (; first < count; first += Table::kBucketsPerDueTick) {
      if (table.due(first) > now_tick) continue;
      if (found >= limit) return table.StartOf(first, from);
      Deadline next = kNever;
      const size_t end = std::min(first + Table::kBucketsPerDueTick, count);
      VisitBuckets(table, first, end, table.StartOf(first, from), [&](Slot& slot, uint64_t hash) {
        // One that is due later in this tick counts too, since a whole table may be.
        ++found;
        const Deadline due = slot.entry()->Due(/*if_unknown=*/0);
        if (due >= now) return void(next = std::min(next, due));
        visit(slot, hash);
      });
      table.due(first) = context_.TickOf(next);
    }
    table.header().earliest = *std::min_element(&table.due(0), &table.due(count - 1) + 1);
  }
  LowerEarliest(PartitionAt(from), table.header().earliest);
  return table.StartOf(count, from);
}

std::unique_ptr<NameIndex> Keyspace::SetOrdered(bool ordered) {
  if (ordered == (names_ != nullptr)) return nullptr;
  unsorted_ = ordered && usage().keys > 0 ? 0 : kScanEnd;
  return std::exchange(names_, ordered ? std::make_unique<NameIndex>(context_.workers) : nullptr);
}

void Keyspace::SortSome() {
  constexpr size_t kBuckets = 16;
  unsorted_ = Visit(unsorted(), kBuckets,
                    [&](const Slot& slot, uint64_t hash) { names_->Add(hash, slot.entry()->name()); });
}

Usage Keyspace::usage() const {
  Usage sum;
  for (const Share& share : shares_) {
    sum +=
        {share.keys.load(std::memory_order_relaxed), share.keys_with_deadline.load(std::memory_order_relaxed),
         share.bytes.load(std::memory_order_relaxed)};
  }
  return sum;
}

bool Keyspace::Dismantle(absl::FunctionRef<void(OwnedEntry)> take) {
  if (dismantled_ == kScanEnd) return false;
  const Table root(roots_[PartitionAt(dismantled_)].load());
  const Table table = TableFor(FirstHashAt(dismantled_));
  const size_t partition = PartitionAt(dismantled_);
  dismantled_ = table.StartOf(table.bucket_count(), dismantled_);
  ForEachSlot(table, [&](const Slot& slot) { take(OwnedEntry(slot.entry())); });
  table.Destroy();
  if (root.depth() > 0 && PartitionAt(dismantled_) != partition)
    Free(root.address(), DirectoryBytes(root.depth()));
  return dismantled_ != kScanEnd;
}

}  // namespace cairn
