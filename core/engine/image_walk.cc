#include "core/engine/image_walk.h"

namespace cairn {
namespace {

constexpr size_t kChunkBytes = 256 << 10;
constexpr size_t kUnplacedBytesPerChunk = 1 << 20;
constexpr size_t kBucketsPerStep = 64;
constexpr unsigned kCutsBeforeStarving = 4;
constexpr unsigned kCutsBeforeResting = 4096;

}  // namespace

bool ImageWalk::TryLockAll(Workplace& place, bool& again) {
  const bool locked = place.transaction.locks().TryLockAll(/*starving=*/++failed_cuts_ > kCutsBeforeStarving);
  again = failed_cuts_ % kCutsBeforeResting != 0;
  if (locked) failed_cuts_ = 0;
  return locked;
}

Usage ImageWalk::Begin(Version cut, const persistence::LogPoint& position) {
  cut_ = cut;
  store_.BeginSnapshot(cut, *this);
  io::ByteBuffer& records = images_.front().batch.records;
  AppendRecord(records, position.AsMark(), /*same_key=*/false);
  Usage total;
  const KeyspaceList keyspaces = store_.Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    const Usage usage = live.keyspace->usage();
    if (usage.keys == 0) continue;
    total += usage;
    const KeyspaceId id = live.space->KeyspaceIdOf(live.db);
    if (const Version floor = live.keyspace->version_floor(); floor != 0) {
      persistence::AppendRecord(records,
                                {.op = Op::kFloorVersions, .version = floor, .keyspace = id, .count = floor},
                                /*same_key=*/false);
    }
    live.keyspace->snapshot().id = id;
    live.keyspace->snapshot().next = 0;
    live.keyspace->snapshot().has_late_entries = false;
    to_walk_.push_back(live.keyspace);
  }
  return total;
}

void ImageWalk::Abandon() {
  for (const std::shared_ptr<Keyspace>& keyspace : std::exchange(to_walk_, {})) {
    Keyspace::Snapshot& snapshot = keyspace->snapshot();
    // The next walk would pass over them.
    for (ScanPosition at = snapshot.next; snapshot.has_late_entries && at < kScanEnd;) {
      at = keyspace->Visit(at, Table::kMaxBuckets,
                           [](const Slot& slot, uint64_t) { slot.entry()->set_late(false); });
    }
    snapshot.next = kScanEnd;
  }
  for (WorkerImages& images : images_) images.batch = {};
}

bool ImageWalk::Step(Workplace& place) {
  Keyspace& keyspace = *to_walk_.back();
  Keyspace::Snapshot& snapshot = keyspace.snapshot();
  const ScanPosition from = snapshot.next;
  if (!place.transaction.locks().TryLock(PartitionAt(from))) return false;
  const ScanPosition next = keyspace.Visit(from, kBucketsPerStep, [&](const Slot& slot, uint64_t) {
    Entry& entry = *slot.entry();
    if (entry.is_late()) return entry.set_late(false);
    if (entry.version() <= cut_) SaveImage(place.transaction.worker(), snapshot.id, entry);
  });
  snapshot.next.store(next, std::memory_order_relaxed);
  place.finish();
  if (next == kScanEnd) to_walk_.pop_back();
  return true;
}

// The walk has passed through every lock, so no worker is still adding to its batch.
void ImageWalk::Finish() {
  for (WorkerImages& images : images_) {
    if (!images.batch.records.empty()) take_(std::exchange(images.batch, {}));
  }
}

void ImageWalk::SaveImage(size_t worker, KeyspaceId keyspace, const Entry& entry) {
  ImageBatch& batch = images_[worker].batch;
  if (batch.records.capacity() < kChunkBytes) batch.records.Reserve(kChunkBytes + 2 * Entry::kMaxInlineBytes);
  batch.Add(keyspace, entry);
  if (batch.records.size() >= kChunkBytes || batch.unplaced_bytes >= kUnplacedBytesPerChunk)
    take_(std::exchange(batch, {}));
}

}  // namespace cairn
