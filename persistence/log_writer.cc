#include "persistence/log_writer.h"

#include <glog/logging.h>

#include <algorithm>

#include "io/try.h"

namespace cairn::persistence {
namespace {

constexpr size_t kPieceBytes = 512 << 10;
// While one group is being written the next grows. A small one waits, since every sync has a cost.
constexpr size_t kGroupsInFlight = 2;
constexpr size_t kBytesWorthASecondGroup = 48 << 10;
constexpr size_t kMaxWrites = 8;

// A whole second's log in one sync would stall the disk, and with it the writes that follow.
constexpr uint64_t UnsyncedBytesBeforeSync(SyncPolicy policy) {
  return policy == SyncPolicy::kNever ? 256 << 20 : 4 << 20;
}
constexpr uint64_t kMaxUnsyncedBytes = 1 << 30;
static_assert(kMaxUnsyncedBytes / record_format::kVersionSize < kVersionsSkippedAtStart);

// Below this, a sync's time is mostly overhead, and writing segments ahead halves it.
constexpr uint64_t kSmallGroupBytes = 32 << 10;

template <typename T>
T TakeOr(std::vector<T>& spares, const std::function<T()>& make) {
  if (spares.empty()) return make();
  T spare = std::move(spares.back());
  spares.pop_back();
  return spare;
}

}  // namespace

LogWriter::LogWriter(const Dependencies& dependencies, size_t lanes, SyncPolicy policy)
    : uses_(dependencies), lanes_(lanes), policy_(policy), wanted_policy_(policy) {}

LogWriter::~LogWriter() {
  // Owners are told even of values that were never written, since they hold memory for them.
  Seal();
  for (const SealedGroup& group : sealed_) {
    for (const PlacedValue& value : group.PlacedValues(0)) uses_.listener.OnValuePlaced(value);
  }
  for (const PendingWrite& write : writes_) {
    for (const PlacedValue& value : write.placed) uses_.listener.OnValuePlaced({.owner = value.owner});
  }
}

absl::Status LogWriter::Start(const LogPoint& end, const LogPoint& position, uint64_t run,
                              const std::vector<SegmentPtr>& empty, uint64_t first_block) {
  {
    const std::lock_guard lock(mutex_);
    for (const SegmentPtr& segment : empty) tail_.AddSegment(segment);
    tail_.StartAt(first_block);
    last_ = end;
    position_ = position;
    last_.version += kVersionsSkippedAtStart;
    run_ = run;
    started_ = acknowledged_ = durable_ = end.group;
    Seal();
  }
  return Flush();
}

absl::Status LogWriter::Flush() {
  std::unique_lock lock(mutex_);
  CHECK(writes_.empty() || !failure_.ok());
  if (HasPublished()) Seal();
  sync_wanted_ = last_.group;
  disk_full_ = false;
  while (failure_.ok() && durable() < last_.group) {
    Pump(nullptr);
    const bool needs_segment = !sealed_.empty() && !tail_.MakeRoom();
    if (needs_segment && disk_full_) return absl::ResourceExhaustedError("no room for the log");
    lock.unlock();
    (needs_segment ? uses_.segment_thread : uses_.sync_thread).Drain();
    lock.lock();
  }
  return failure_;
}

bool LogWriter::Commit(io::Loop& loop) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  if (!SettlePolicy()) return true;
  Pump(&loop);
  size_t published = 0;
  for (const Lane& lane : lanes_) published += lane.size();
  if (sealed_.empty() && writes_.size() < kGroupsInFlight &&
      published > (writes_.empty() ? 0 : kBytesWorthASecondGroup)) {
    Seal();
    Pump(&loop);
  }
  return true;
}

void LogWriter::Tick(io::Loop& loop) {
  const std::lock_guard lock(mutex_);
  disk_full_ = false;
  if (policy_ == SyncPolicy::kEverySecond && uses_.clock.Steady() - last_sync_ >= std::chrono::seconds(1)) {
    sync_wanted_ = std::max(sync_wanted_, acknowledged());
  }
  if (std::exchange(last_at_tick_, last_.group) == last_.group && last_has_records_ &&
      durable() == last_.group) {
    Seal();
  }
  if (SettlePolicy()) Pump(&loop);
}

LogWriter::Cut LogWriter::CutAt(Version version) {
  const std::lock_guard lock(mutex_);
  last_.version = std::max(last_.version, version);
  Seal();
  sync_wanted_ = last_.group;
  return {last_, tail_.segment_number(), position_};
}

LogWriter::Cut LogWriter::end() const {
  const std::lock_guard lock(mutex_);
  return {last_, tail_.segment_number(), position_};
}

void LogWriter::RequestSync(GroupNumber group) {
  const std::lock_guard lock(mutex_);
  sync_wanted_ = std::max(sync_wanted_, group);
  SyncIfDue();
}

void LogWriter::SetPolicy(SyncPolicy policy) {
  const std::lock_guard lock(mutex_);
  wanted_policy_ = policy;
}

bool LogWriter::has_writes_in_flight() const {
  const std::lock_guard lock(mutex_);
  return !writes_.empty() && failure_.ok();
}

bool LogWriter::HasPublished() const {
  return std::any_of(lanes_.begin(), lanes_.end(), [](const Lane& lane) { return lane.size() > 0; });
}

void LogWriter::Seal() {
  std::vector<RecordBatch> batches;
  batches.reserve(lanes_.size());
  const uint64_t previous_run = std::exchange(last_.run, run_);
  ++last_.group;
  for (Lane& lane : lanes_) lane.lock_.lock();
  for (Lane& lane : lanes_) {
    lane.open_group_ = last_.group + 1;
    if (!lane.published_.bytes.empty()) {
      batches.push_back(
          std::exchange(lane.published_, TakeOr<RecordBatch>(spare_batches_, [] { return RecordBatch(); })));
      lane.size_.store(0, std::memory_order_relaxed);
      last_.version = std::max(last_.version, lane.version_);
    }
    lane.lock_.unlock();
  }
  last_has_records_ = !batches.empty();
  if (last_has_records_) {
    const std::optional<LogPoint> mark = std::exchange(batches.back().mark, std::nullopt);
    if (!mark) last_.version = std::max(last_.version, position_.version + 1);
    position_ = mark.value_or(last_);
  }
  const GroupHeader header{.point = last_,
                           .unix_millis = uses_.clock.UnixMillis(),
                           .previous_run = previous_run,
                           .durable = durable()};
  recent_.Add(header, batches);
  const uint64_t size = sealed_.emplace_back(header, std::move(batches)).size();
  average_group_bytes_ = (7 * average_group_bytes_ + size) / 8;
}

// The two ways of writing must not overlap: a durable write would vouch for unsynced ones before it.
bool LogWriter::SettlePolicy() {
  if (policy_ == wanted_policy_) return true;
  if (wanted_policy_ == SyncPolicy::kAlways && unsynced_bytes_ > 0) {
    sync_wanted_ = std::max(sync_wanted_, acknowledged());
    SyncIfDue(/*now=*/true);
    return false;
  }
  if (!writes_.empty()) return false;
  policy_ = wanted_policy_;
  return true;
}

void LogWriter::Pump(io::Loop* loop) {
  while (failure_.ok() && !sealed_.empty() && writes_.size() < kMaxWrites &&
         unsynced_bytes_ < kMaxUnsyncedBytes && tail_.MakeRoom()) {
    WritePiece(policy_ == SyncPolicy::kAlways ? loop : nullptr);
  }
  SyncIfDue();
  KeepSegmentsAtHand();
}

void LogWriter::WritePiece(io::Loop* loop) {
  SealedGroup& group = sealed_.front();
  PendingWrite& pending = writes_.emplace_back();
  pending.buffer = TakeOr<io::AlignedBuffer>(spare_buffers_, [] { return io::AlignedBuffer(kPieceBytes); });
  const LogTail::Write write = tail_.Fill(group, pending.buffer.span());
  pending.segment = write.segment;
  if (loop != nullptr) tail_.EndBlock();

  if (group.laid_out()) {
    pending.completes = group.number();
    // A read of a block that is being written again could see it torn.
    pending.placed = group.PlacedValues(group.size() - std::min<uint64_t>(group.size(), tail_.open_bytes()));
    started_.store(group.number(), std::memory_order_release);
    for (RecordBatch& batch : group.lanes()) {
      batch.bytes.Clear(Lane::kKeptBytes);
      batch.tracked.clear();
      if (spare_batches_.size() < 2 * lanes_.size()) spare_batches_.push_back(std::move(batch));
    }
    sealed_.pop_front();
  }

  if (loop == nullptr) {
    const absl::Status status = WriteBuffered(write, pending.buffer.data());
    if (!status.ok()) return Fail(status);
    pending.done = true;
    return RetireWrites(/*durably=*/false);
  }
  written_bytes_ += write.size;
  loop->WriteDurably(*write.segment->file, write.offset, {pending.buffer.data(), write.size},
                     [this, &pending, began = uses_.clock.Steady()](const absl::StatusOr<size_t>& result) {
                       const std::lock_guard lock(mutex_);
                       if (!result.ok()) return Fail(result.status());
                       pending.done = true;
                       CountSync(began);
                       RetireWrites(/*durably=*/true);
                     });
}

absl::Status LogWriter::WriteBuffered(const LogTail::Write& write, const char* bytes) {
  if (unsynced_files_.empty() || unsynced_files_.back().segment != write.segment) {
    std::shared_ptr file =
        TRY(uses_.files.Open(write.segment->path(), io::OpenMode::kReadWrite, io::Caching::kBuffered));
    unsynced_files_.push_back({write.segment, std::move(file)});
  }
  // A block that stays open is counted by the write that fills it.
  const uint64_t size = write.size - (tail_.open_bytes() > 0 ? kBlockSize - 1 : 0);
  unsynced_bytes_ += size;
  written_bytes_ += size;
  return unsynced_files_.back().file->Write(write.offset, {bytes, write.size});
}

void LogWriter::RetireWrites(bool durably) {
  for (; failure_.ok() && !writes_.empty() && writes_.front().done; writes_.pop_front()) {
    PendingWrite& write = writes_.front();
    for (const PlacedValue& value : write.placed) {
      placed_bytes_.store(placed_bytes() + value.address.size(), std::memory_order_relaxed);
      uses_.listener.OnValuePlaced(value);
    }
    if (spare_buffers_.size() < kGroupsInFlight) spare_buffers_.push_back(std::move(write.buffer));
    if (write.completes == 0) continue;
    acknowledged_.store(write.completes);
    if (durably) durable_.store(write.completes);
  }
  uses_.listener.OnLogProgress();
}

void LogWriter::SyncIfDue(bool now) {
  const bool wanted = sync_wanted_ > durable() && acknowledged() >= sync_wanted_;
  if (syncing_ || unsynced_files_.empty() || !failure_.ok()) return;
  if (!now && !wanted && unsynced_bytes_ < UnsyncedBytesBeforeSync(policy_)) return;
  syncing_ = true;
  last_sync_ = uses_.clock.Steady();
  tail_.EndBlock();
  uses_.sync_thread.Post(
      [this, files = std::move(unsynced_files_), group = acknowledged(), bytes = unsynced_bytes_] {
        absl::Status status;
        for (const BufferedFile& buffered : files) status.Update(buffered.file->Sync());
        const std::lock_guard lock(mutex_);
        if (!status.ok() || !failure_.ok()) return Fail(status);
        syncing_ = false;
        unsynced_bytes_ -= bytes;
        CountSync(last_sync_);
        durable_.store(group);
        SyncIfDue();
        uses_.listener.OnLogProgress();
      });
  unsynced_files_.clear();
}

void LogWriter::CountSync(io::Duration began) {
  const io::Duration time = uses_.clock.Steady() - began;
  size_t bucket = 0;
  while (bucket + 1 < SyncTimes::kBuckets && time > SyncTimes::MostIn(bucket)) ++bucket;
  ++sync_times_.counts[bucket];
  sync_times_.total += time;
  ++syncs_;
}

SyncTimes LogWriter::sync_times() const {
  const std::lock_guard lock(mutex_);
  return sync_times_;
}

void LogWriter::KeepSegmentsAtHand() {
  if (providing_ || disk_full_ || !failure_.ok() || tail_.segments() >= kSegmentsAtHand) return;
  providing_ = true;
  const bool prewrite = policy_ == SyncPolicy::kAlways && average_group_bytes_ < kSmallGroupBytes;
  uses_.segment_thread.Post([this, prewrite] {
    if (!planned_) planned_ = uses_.segments.Plan(SegmentKind::kLog);
    const absl::Status status = uses_.segments.Provide(*planned_, prewrite);
    const std::lock_guard lock(mutex_);
    providing_ = false;
    disk_full_ = absl::IsResourceExhausted(status);
    if (disk_full_) return;
    if (!status.ok()) return Fail(status);
    tail_.AddSegment(std::move(planned_));
    KeepSegmentsAtHand();
    uses_.listener.OnLogProgress();
  });
}

void LogWriter::Fail(const absl::Status& status) {
  if (!failure_.ok()) return;
  failure_ = status;
  uses_.listener.OnDiskFailure(status);
}

}  // namespace cairn::persistence
