// The index of one database of one namespace.
//
// Each partition has one table, or a directory of them by the hash's next bits. A table that is full
// is rebuilt larger or split, so no step moves more than a few thousand keys. A call needs the lock
// of the partition that its hash or position lies in, unless it says otherwise.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/store/name_index.h"
#include "core/store/reclaimer.h"
#include "core/store/table.h"

namespace cairn {

struct Usage {
  int64_t keys = 0;
  int64_t keys_with_deadline = 0;
  int64_t bytes = 0;  // Of names and data, wherever they lie.

  Usage& operator+=(const Usage& other) {
    keys += other.keys;
    keys_with_deadline += other.keys_with_deadline;
    bytes += other.bytes;
    return *this;
  }
  Usage operator-() const { return {-keys, -keys_with_deadline, -bytes}; }
  static Usage Of(const Entry& entry) {
    return {1, entry.has_deadline() ? 1 : 0, static_cast<int64_t>(entry.name().size() + entry.data_bytes())};
  }
};

// What all of a store's keyspaces have in common.
struct IndexContext {
  uint64_t seed = 0;
  size_t workers = 1;
  Deadline started = 0;
  Reclaimer& reclaimer;

  static constexpr unsigned kTickShift = 6;
  DueTick TickOf(Deadline deadline) const {
    if (deadline == kNever) return kNeverDue;
    return std::min<int64_t>((std::max(deadline, started) - started) >> kTickShift, kNeverDue - 1);
  }
  Deadline StartOf(DueTick tick) const {
    return tick == kNeverDue ? kNever : started + (Deadline{tick} << kTickShift);
  }
  // Workers divide the partitions among them for background work.
  size_t WorkerOf(size_t partition) const { return partition * workers / kPartitions; }
  size_t FirstPartitionOf(size_t worker) const { return (worker * kPartitions + workers - 1) / workers; }
};

class Keyspace {
 public:
  // It may replace the slot's entry, and must not add or erase keys.
  using Visitor = absl::FunctionRef<void(Slot& slot, uint64_t hash)>;

  // One worker's counts, and its progress through the deadlines in its partitions.
  struct alignas(64) Share {
    std::atomic<int64_t> keys = 0;
    std::atomic<int64_t> keys_with_deadline = 0;
    std::atomic<int64_t> bytes = 0;
    std::atomic<DueTick> earliest = kNeverDue;
    std::atomic<bool> sweeping = false;  // Then `earliest` covers only the tables before `sweep`.
    ScanPosition sweep = 0;
  };

  // A checkpoint's progress: it still needs the old image of every key from `next` on.
  struct Snapshot {
    std::atomic<ScanPosition> next = kScanEnd;
    persistence::KeyspaceId id = 0;  // At the cut.
    std::atomic<bool> has_late_entries = false;
  };

  explicit Keyspace(const IndexContext& context);
  Keyspace(const Keyspace&) = delete;
  ~Keyspace();

  Table TableFor(uint64_t hash) const {
    const Table root(roots_[PartitionOf(hash)].load(std::memory_order_acquire));
    if (root.bucket_count() != 0) return root;
    return Table(
        DirectoryOf(root)[hash << kPartitionBits >> (64 - root.depth())].load(std::memory_order_acquire));
  }

  // For a walk over many keys: the bucket of one that is far ahead, and the entry of one that is nearer.
  [[gnu::always_inline]] void Prefetch(uint64_t far, uint64_t near) const {
    TableFor(far).PrefetchBucket(far);
    TableFor(near).PrefetchEntry(near);
  }

  [[gnu::always_inline]] Slot* Find(const HashedName& key) const {
    return TableFor(key.hash).Find(key.hash,
                                   [&](const Entry& entry) { return io::Equal(entry.name(), key.name); });
  }
  // Both invalidate the partition's other slots. Insert() takes the entry, and Erase() leaves it to the
  // caller.
  Slot* Insert(uint64_t hash, Slot slot);
  void Erase(uint64_t hash, Slot* slot);

  // With every partition locked, before about this many keys are loaded: spares the tables their growth.
  void Reserve(uint64_t keys);

  // Visits the keys from `from` to the end of about `buckets` buckets, within one table. Returns
  // the position after them.
  ScanPosition Visit(ScanPosition from, size_t buckets, Visitor visit);

  // Says that the key or one of its items expires at `deadline`. One that is put off needs no note: the
  // sweep at the earlier time finds it.
  void NoteDeadline(uint64_t hash, Deadline deadline);
  // Visits the keys of `from`'s table that are due before `now`, until there have been `limit`.
  // Returns where to go on. The caller notes the deadlines of any that it keeps.
  ScanPosition VisitDue(ScanPosition from, Deadline now, size_t limit, Visitor visit);

  // No lock is needed for these. The sum is exact while all partitions are locked.
  Usage usage() const;
  void Count(size_t worker, const Usage& change) {
    const auto add = [](std::atomic<int64_t>& count, int64_t step) {
      count.store(count.load(std::memory_order_relaxed) + step, std::memory_order_relaxed);
    };
    add(shares_[worker].keys, change.keys);
    add(shares_[worker].keys_with_deadline, change.keys_with_deadline);
    add(shares_[worker].bytes, change.bytes);
  }
  Share& share(size_t worker) { return shares_[worker]; }
  Snapshot& snapshot() { return snapshot_; }
  DerivedSlot& derived() { return derived_; }

  // With every partition locked: begins to keep the names in order, or returns those that it gives up.
  std::unique_ptr<NameIndex> SetOrdered(bool ordered);
  // The keys from here on may be missing from the order. It needs no lock.
  ScanPosition unsorted() const { return unsorted_.load(std::memory_order_relaxed); }
  void SortSome();
  // Null unless every name is in order.
  NameIndex* sorted_names() const { return unsorted() == kScanEnd ? names_.get() : nullptr; }

  // No key here shows a lower version, because all of them were swapped in then. It changes only while
  // every partition is locked.
  Version version_floor() const { return version_floor_; }
  void set_version_floor(Version floor) { version_floor_ = floor; }

  // For a keyspace that nothing refers to: hands over one table's entries and frees it. Returns
  // whether there are more.
  bool Dismantle(absl::FunctionRef<void(OwnedEntry)> take);

 private:
  using Link = std::atomic<uint64_t>;

  // A root with no buckets points to a directory of 2^depth links.
  static Link* DirectoryOf(Table root) { return static_cast<Link*>(root.address()); }

  void Rebuild(Table old, uint64_t hash);
  void Install(Table table, uint64_t hash);
  void VisitBuckets(Table table, size_t first, size_t end, ScanPosition from, Visitor visit) const;
  void LowerEarliest(size_t partition, DueTick tick);

  std::array<Link, kPartitions> roots_;
  const IndexContext context_;
  std::vector<Share> shares_;
  Snapshot snapshot_;
  std::unique_ptr<NameIndex> names_;
  std::atomic<ScanPosition> unsorted_ = kScanEnd;
  Version version_floor_ = 0;
  ScanPosition dismantled_ = 0;
  DerivedSlot derived_;
};

}  // namespace cairn
