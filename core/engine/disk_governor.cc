#include "core/engine/disk_governor.h"

#include <algorithm>

#include "core/pages/memory.h"

namespace cairn {
namespace {

constexpr unsigned kQuietTicksBeforeIdle = 10;
// Writes wait this long for room that is on its way, and are refused after that.
constexpr unsigned kMaxWaitTicks = 100;
// Part-filled segments of each kind, and the log that deletes and a checkpoint's duration need.
constexpr int64_t kSlackSegments = 4;
// Of a key's record, beyond its name and data.
constexpr int64_t kBytesPerKey = 16;
// A cache leaves the rest of maxdisk to dead data, so that cleaning stays cheap.
constexpr int64_t kCachePercent = 55;

int64_t LiveBytes(const Usage& usage) { return usage.bytes + kBytesPerKey * usage.keys; }

}  // namespace

void DiskGovernor::Configure(const EngineSettings& settings) {
  const std::lock_guard lock(mutex_);
  settings_ = settings;
  write_limit_ = 0;
  storage_.segments().set_limit(settings.max_disk);
}

void DiskGovernor::Start(uint64_t recovered_log_bytes) {
  const std::lock_guard lock(mutex_);
  recovered_log_bytes_ = recovered_log_bytes;
  Measure();
}

SinceCheckpoint DiskGovernor::Since(const CheckpointStats& last) const {
  return {.log_bytes = written() - last.log_bytes + (last.completed == 0 ? recovered_log_bytes_ : 0),
          .placed_bytes = storage_.log().placed_bytes() - last.placed_bytes,
          .page_bytes = storage_.pages().appended_bytes() - last.appended_page_bytes,
          .dirtied_bytes = PageRef::DirtiedBytes() - last.dirtied_bytes,
          .usage = store_.usage(),
          .idle = idle_};
}

void DiskGovernor::Measure() {
  const CheckpointStats last = checkpointer_.stats();
  const SinceCheckpoint since = Since(last);
  const persistence::DiskUsage disk = storage_.segments().usage();
  const auto segment = static_cast<int64_t>(storage_.segments().segment_bytes());
  auto free = static_cast<int64_t>(disk.available);
  if (settings_.max_disk > 0) {
    free = std::min(free, static_cast<int64_t>(settings_.max_disk - disk.used - disk.reserve));
  }

  // A checkpoint writes what the last one did and what has changed since, and never more than is in memory.
  const auto changed = static_cast<int64_t>(since.log_bytes - std::min(since.placed_bytes, since.log_bytes) +
                                            since.placed_bytes / 8 + since.dirtied_bytes);
  const auto kept = static_cast<int64_t>(KeptShare(last, since) * static_cast<double>(last.index_bytes));
  const int64_t next_checkpoint = std::min(
      {kept + changed, DataBytes() + kBytesPerKey * since.usage.keys, LiveBytes(since.usage) * 5 / 4});
  const int64_t room = disk.in_reserve ? 0 : free - next_checkpoint - kSlackSegments * segment;
  room_for_cleaning_ = free - next_checkpoint - 2 * segment;
  // Each byte that is logged may have to be in the next checkpoint as well.
  write_limit_ = room > 0 ? written() + room / 2 : 0;

  const int64_t allowance = free + static_cast<int64_t>(disk.used);
  tight_ = room < allowance / 8;
  storage_.retention().set_short_of_room(tight_);
  index_too_large_ = kept + changed > allowance / 5 && DataBytes() > allowance / 5;
  const bool caches = settings_.max_disk > 0 && settings_.eviction != EvictionPolicy::kNoEviction;
  const int64_t fixed = (kSlackSegments + persistence::LogWriter::kSegmentsAtHand) * segment;
  cache_limit_ = caches ? std::max(allowance - fixed, allowance / 4) * kCachePercent / 100 : INT64_MAX;
  cache_too_large_ = LiveBytes(since.usage) > cache_limit_;

  const auto deleted = static_cast<int64_t>(DeletedBytes(last, since));
  const bool is_due = CheckpointIsDue(last, since, settings_.min_checkpoint_interval_bytes);
  const int64_t worth = room > 0 ? std::max(2 * segment, next_checkpoint / 2) : segment / 2;
  const bool would_free =
      tight_ && static_cast<int64_t>(since.log_bytes + since.page_bytes + storage_.retention().kept_bytes()) +
                        deleted >=
                    worth;
  const bool fits =
      free + static_cast<int64_t>(disk.reserve) >= next_checkpoint + segment || next_checkpoint < segment;
  if ((is_due || would_free) && fits && !checkpointer_.busy() &&
      last.completed == checkpointer_.completed()) {
    checkpointer_.Request();
  }
}

DiskGovernor::Room DiskGovernor::Reconsider(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  Measure();
  if (written() + bytes <= write_limit_) return Room::kEnough;
  const bool frees_some = (checkpointer_.busy() && !checkpointer_.stalled()) || cleaning_ ||
                          planned_after_ < checkpointer_.completed() ||
                          (cache_too_large_ && !storage_.segments().usage().in_reserve);
  return frees_some && stalled_ticks_ < kMaxWaitTicks ? Room::kSoon : Room::kNone;
}

bool DiskGovernor::CacheStillTooLarge() const { return LiveBytes(store_.usage()) > cache_limit_; }

void DiskGovernor::Tick(Workplace& place) {
  storage_.log().Tick(*place.loop);
  const std::lock_guard lock(mutex_);
  quiet_ticks_ = std::exchange(written_at_tick_, written()) == written() ? quiet_ticks_ + 1 : 0;
  idle_ = quiet_ticks_ >= kQuietTicksBeforeIdle;
  Measure();
  stalled_ticks_ = write_limit_ == 0 ? stalled_ticks_ + 1 : 0;
  const uint64_t interval =
      std::max(settings_.min_checkpoint_interval_bytes, checkpointer_.stats().record_bytes);
  storage_.Tidy(/*reusable_bytes=*/idle_ || (tight_ && settings_.max_disk > 0) ? 0 : 2 * interval);
}

}  // namespace cairn
