#include "core/engine/checkpointer.h"

#include <glog/logging.h>

namespace cairn {
namespace {

// The walk waits while the blob thread is this far behind.
constexpr size_t kMaxHandedBytes = 4 << 20;
constexpr size_t kMaxUnwrittenBytes = 2 << 20;

}  // namespace

Checkpointer::Checkpointer(Store& store, persistence::Storage& storage, const io::Clock& clock,
                           std::function<void()> wake)
    : store_(store),
      storage_(storage),
      clock_(clock),
      wake_(std::move(wake)),
      walk_(store, [this](ImageBatch batch) { Hand(std::move(batch)); }) {}

uint64_t Checkpointer::Request() {
  const uint64_t ticket = begun_ + 1;
  if (phase_ == Phase::kIdle) stalled_ = false;
  for (uint64_t seen = requested_; seen < ticket && !requested_.compare_exchange_weak(seen, ticket);) {
  }
  wake_();
  return ticket;
}

void Checkpointer::Request(std::function<void(const absl::Status&)> done) {
  const std::lock_guard lock(stats_mutex_);
  waiters_.emplace(Request(), std::move(done));
}

void Checkpointer::TellWaiters(const absl::Status& status) {
  std::unique_lock lock(stats_mutex_);
  while (!waiters_.empty() && (!status.ok() || waiters_.begin()->first <= completed_)) {
    const auto waiter = waiters_.extract(waiters_.begin());
    lock.unlock();
    waiter.mapped()(status);
    lock.lock();
  }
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
  walk_.Abandon();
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
    TellWaiters(absl::ResourceExhaustedError("there is no room for a checkpoint"));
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
  if (bool again = false; !walk_.TryLockAll(place, again)) return again;
  stalled_ = false;
  ++begun_;
  const Version cut = store_.LatestVersion();
  draft_ = storage_.BeginCheckpoint(cut);
  cut_group_ = draft_.cut.point.group;
  started_ = clock_.Steady();
  drafted_ = {.unix_millis = draft_.unix_millis,
              .log_bytes = storage_.log().written_bytes(),
              .placed_bytes = storage_.log().placed_bytes(),
              .dirtied_bytes = PageRef::DirtiedBytes(),
              .appended_page_bytes = storage_.pages().appended_bytes()};
  drafted_.usage = walk_.Begin(cut, draft_.cut.position);
  phase_ = Phase::kWalking;
  place.finish();
  storage_.log().Commit(*place.loop);
  return true;
}

bool Checkpointer::Walk(Workplace& place) {
  if (walk_.done()) {
    walk_.Finish();
    phase_ = Phase::kAwaitingLog;
    return true;
  }
  const uint64_t unwritten = storage_.index().unwritten_bytes();
  const bool is_stuck =
      unwritten > 0 && unwritten + storage_.pages().unwritten_bytes() > 8 * kMaxUnwrittenBytes;
  return handed_bytes_ <= kMaxHandedBytes && !is_stuck && walk_.Step(place);
}

void Checkpointer::Hand(ImageBatch batch) {
  handed_bytes_ += batch.weight();
  storage_.blob_thread().Post([this, handed = std::make_shared<ImageBatch>(std::move(batch))] {
    Write(*handed);
    if (handed_bytes_.fetch_sub(handed->weight()) > kMaxHandedBytes) wake_();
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
  if (!status.ok()) return TellWaiters(status);
  drafted_.completed = completed_ + 1;
  drafted_.appended_page_bytes += drafted_.page_bytes;
  drafted_.duration = clock_.Steady() - started_;
  for (const auto& [segment, bytes] : draft_.live_bytes) drafted_.live_bytes += bytes;
  set_stats(drafted_);
  ++completed_;
  TellWaiters(status);
  phase_ = Phase::kIdle;
  wake_();
}

}  // namespace cairn
