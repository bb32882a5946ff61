#include "core/engine/checkpointer.h"

#include <glog/logging.h>

namespace cairn {
namespace {

constexpr size_t kChunkBytes = 256 << 10;
constexpr size_t kUnplacedBytesPerChunk = 1 << 20;
// The walk waits while the blob thread is this far behind.
constexpr size_t kMaxHandedBytes = 4 << 20;
constexpr size_t kMaxUnwrittenBytes = 2 << 20;
constexpr size_t kBucketsPerStep = 64;
constexpr unsigned kCutsBeforeStarving = 4;
constexpr unsigned kCutsBeforeResting = 4096;

size_t WeightOf(const ImageBatch& batch) { return batch.records.size() + batch.unplaced_bytes; }

}  // namespace

Checkpointer::Checkpointer(Store& store, persistence::Storage& storage, const io::Clock& clock,
                           std::function<void()> wake)
    : store_(store), storage_(storage), clock_(clock), wake_(std::move(wake)), images_(store.workers()) {}

uint64_t Checkpointer::Request() {
  const uint64_t ticket = begun_ + 1;
  if (phase_ == Phase::kIdle) stalled_ = false;
  for (uint64_t seen = requested_; seen < ticket && !requested_.compare_exchange_weak(seen, ticket);) {
  }
  wake_();
  return ticket;
}

CheckpointStats Checkpointer::stats() const {
  const std::lock_guard lock(stats_mutex_);
  return stats_;
}

void Checkpointer::set_stats(const CheckpointStats& stats) {
  const std::lock_guard lock(stats_mutex_);
  stats_ = stats;
}

// One that the disk has no room for is given up. Otherwise it would stand in the way of the smaller one
// that could free the disk after a FLUSHALL.
void Checkpointer::Tick(Workplace& place) {
  const std::unique_lock lock(step_mutex_, std::try_to_lock);
  if (!lock || phase_ == Phase::kIdle || (phase_ == Phase::kCommitting && !stalled_)) return;
  const persistence::DiskUsage disk = storage_.segments().usage();
  // With chunks unwritten, no manifest can refer to it.
  const bool has_no_room = disk.in_reserve && disk.available == 0 && storage_.index().unwritten_bytes() > 0;
  if (!has_no_room) {
    if (stalled_.exchange(false)) phase_ = Phase::kAwaitingLog;
    return;
  }
  if (!place.transaction.locks().TryLockAll(/*starving=*/false)) return;
  for (const auto& keyspace : std::exchange(to_walk_, {})) keyspace->snapshot().next = kScanEnd;
  for (WorkerImages& images : images_) images.batch = {};
  place.finish();
  stalled_ = false;
  phase_ = Phase::kCommitting;
  storage_.blob_thread().Post([this] {
    LOG(WARNING) << "Giving up a checkpoint that the disk has no room for";
    storage_.index().EndSegment();
    storage_.segments().Retire([](persistence::Segment& segment) {
      return segment.name.kind != persistence::SegmentKind::kIndex || segment.settled.exchange(true);
    });
    // These write nothing that matters now, and let go of the segments.
    storage_.index().Write().IgnoreError();
    storage_.index().Sync().IgnoreError();
    requested_ = begun_ = completed_.load();
    phase_ = Phase::kIdle;
    stalled_ = true;
  });
}

bool Checkpointer::Step(Workplace& place) {
  if (!busy()) return false;
  const std::unique_lock lock(step_mutex_, std::try_to_lock);
  if (!lock) return false;
  switch (phase_) {
    case Phase::kIdle: return busy() && Cut(place);
    case Phase::kWalking: return Walk(place);
    case Phase::kAwaitingLog: storage_.log().Commit(*place.loop); return Commit();
    case Phase::kCommitting: break;
  }
  return false;
}

bool Checkpointer::Cut(Workplace& place) {
  if (!place.transaction.locks().TryLockAll(/*starving=*/++failed_cuts_ > kCutsBeforeStarving)) {
    return failed_cuts_ % kCutsBeforeResting != 0;
  }
  failed_cuts_ = 0;
  stalled_ = false;
  ++begun_;
  cut_ = store_.LatestVersion();
  store_.BeginSnapshot(cut_, *this);
  draft_ = storage_.BeginCheckpoint(cut_);
  cut_group_ = draft_.cut.point.group;
  started_ = clock_.Steady();
  drafted_ = {.unix_millis = draft_.unix_millis,
              .log_bytes = storage_.log().written_bytes(),
              .placed_bytes = storage_.log().placed_bytes(),
              .dirtied_bytes = PageRef::DirtiedBytes(),
              .appended_page_bytes = storage_.pages().appended_bytes()};
  if (count_changes_) drafted_.changes = count_changes_();
  const KeyspaceList keyspaces = store_.Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    const Usage usage = live.keyspace->usage();
    if (usage.keys == 0) continue;
    drafted_.usage += usage;
    live.keyspace->snapshot().id = live.space->KeyspaceIdOf(live.db);
    live.keyspace->snapshot().next = 0;
    to_walk_.push_back(live.keyspace);
  }
  phase_ = Phase::kWalking;
  place.finish();
  storage_.log().Commit(*place.loop);
  return true;
}

bool Checkpointer::Walk(Workplace& place) {
  if (to_walk_.empty()) {
    // The walk has passed through every lock, so no worker is still adding to its batch.
    for (WorkerImages& images : images_) Hand(images.batch);
    phase_ = Phase::kAwaitingLog;
    return true;
  }
  const uint64_t unwritten = storage_.index().unwritten_bytes();
  const bool is_stuck =
      unwritten > 0 && unwritten + storage_.pages().unwritten_bytes() > 8 * kMaxUnwrittenBytes;
  if (handed_bytes_ > kMaxHandedBytes || is_stuck) return false;
  Keyspace& keyspace = *to_walk_.back();
  Keyspace::Snapshot& snapshot = keyspace.snapshot();
  const ScanPosition from = snapshot.next;
  if (!place.transaction.locks().TryLock(PartitionAt(from))) return false;
  const ScanPosition next = keyspace.Visit(from, kBucketsPerStep, [&](const Slot& slot, uint64_t) {
    if (slot.entry()->version() <= cut_) SaveImage(place.transaction.worker(), snapshot.id, *slot.entry());
  });
  snapshot.next.store(next, std::memory_order_relaxed);
  place.finish();
  if (next == kScanEnd) to_walk_.pop_back();
  return true;
}

void Checkpointer::SaveImage(size_t worker, KeyspaceId keyspace, const Entry& entry) {
  ImageBatch& batch = images_[worker].batch;
  if (batch.records.empty()) batch.records.Reserve(kChunkBytes + 2 * Entry::kMaxInlineBytes);
  batch.Add(keyspace, entry);
  if (batch.records.size() >= kChunkBytes || batch.unplaced_bytes >= kUnplacedBytesPerChunk) Hand(batch);
}

void Checkpointer::Hand(ImageBatch& batch) {
  if (batch.records.empty()) return;
  handed_bytes_ += WeightOf(batch);
  storage_.blob_thread().Post([this, handed = std::make_shared<ImageBatch>(std::exchange(batch, {}))] {
    Write(*handed);
    if (handed_bytes_.fetch_sub(WeightOf(*handed)) > kMaxHandedBytes) wake_();
  });
}

void Checkpointer::Write(ImageBatch& batch) {
  for (ImageBatch::Unplaced& unplaced : batch.unplaced) {
    Page& page = *unplaced.page.page();
    Address address = page.address();
    if (!address) {
      const Address written = storage_.pages().Append(page.bytes());
      drafted_.page_bytes += written.size();
      address = page.OfferAddress(written);
    }
    io::Store(batch.records.data() + unplaced.offset, address.bits());
    draft_.Refer(address);
    unplaced.page = {};
    if (storage_.pages().unwritten_bytes() > kMaxUnwrittenBytes) storage_.WriteBlobsNow();
  }
  for (const Address address : batch.placed) draft_.Refer(address);
  const Address chunk = storage_.index().Append(batch.records.view());
  draft_.chunks.push_back(chunk);
  draft_.Refer(chunk);
  drafted_.record_bytes += batch.records.size();
  drafted_.index_bytes += chunk.size();
  storage_.WriteBlobsNow();
}

bool Checkpointer::Commit() {
  if (storage_.log().durable() < cut_group_) return false;
  phase_ = Phase::kCommitting;
  storage_.blob_thread().Post([this] { Committed(storage_.CommitCheckpoint(draft_)); });
  return true;
}

void Checkpointer::Committed(const absl::Status& status) {
  stalled_ = absl::IsResourceExhausted(status);
  if (!status.ok()) return;
  drafted_.completed = completed_ + 1;
  drafted_.appended_page_bytes += drafted_.page_bytes;
  drafted_.duration = clock_.Steady() - started_;
  for (const auto& [segment, bytes] : draft_.live_bytes) drafted_.live_bytes += bytes;
  set_stats(drafted_);
  ++completed_;
  phase_ = Phase::kIdle;
  wake_();
}

}  // namespace cairn
