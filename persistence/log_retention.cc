#include "persistence/log_retention.h"

#include <glog/logging.h>

#include <algorithm>

namespace cairn::persistence {
namespace {

constexpr uint64_t kLeastKeptSegments = 32;

}  // namespace

LogRetention::LogRetention(const Checkpoint& opened)
    : was_kept_(std::any_of(opened.uses.begin(), opened.uses.end(),
                            [](const Checkpoint::Use& use) { return use.live_bytes == 0; })),
      milestones_{{0, 0}, {opened.unix_millis, opened.first_log}} {}

uint64_t LogRetention::FirstToKeep(const Checkpoint& checkpoint, uint64_t live_bytes,
                                   const std::vector<SegmentPtr>& log) {
  milestones_.push_back({checkpoint.unix_millis, checkpoint.first_log});
  const int64_t oldest = checkpoint.unix_millis - seconds_ * 1000;
  while (milestones_.size() > 1 && (seconds_ == 0 || milestones_[1].unix_millis <= oldest))
    milestones_.pop_front();
  const bool for_replicas = checkpoint.unix_millis < for_replicas_until_;

  uint64_t first = checkpoint.first_log;
  uint64_t bytes = 0;
  for (auto older = log.rbegin(); older != log.rend(); ++older) {
    const Segment& segment = **older;
    if (segment.name.number >= first) continue;
    const bool is_wanted =
        segment.name.number >= milestones_.front().segment ||
        (for_replicas && bytes < std::max(live_bytes, kLeastKeptSegments * segment.file_size()));
    if (segment.name.number + 1 != first || !is_wanted) break;
    if (short_of_room_) {
      LOG_IF(WARNING, seconds_ > 0)
          << "Dropping the log that log-retention asks for: the disk is nearly full";
      break;
    }
    --first;
    bytes += segment.file_size();
  }
  kept_bytes_ = bytes;
  return first;
}

}  // namespace cairn::persistence
