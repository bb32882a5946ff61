#include "core/engine/checkpoint_policy.h"

#include <algorithm>

namespace cairn {

double KeptShare(const CheckpointStats& last, const SinceCheckpoint& since) {
  if (since.usage.bytes >= last.usage.bytes) return 1;
  return static_cast<double>(since.usage.bytes) / static_cast<double>(last.usage.bytes);
}

uint64_t DeletedBytes(const CheckpointStats& last, const SinceCheckpoint& since) {
  return static_cast<uint64_t>((1 - KeptShare(last, since)) * static_cast<double>(last.live_bytes));
}

bool CheckpointIsDue(const CheckpointStats& last, const SinceCheckpoint& since, uint64_t min_interval_bytes) {
  const uint64_t cost = last.record_bytes + last.page_bytes;
  const uint64_t to_replay = since.log_bytes - std::min(since.placed_bytes, since.log_bytes);
  if (to_replay >= std::max(min_interval_bytes, cost * 2 / 3)) return true;
  // Large values replay quickly and pages not at all, and checkpoints must stay a small part of what
  // loading them writes. But what they replace stays on the disk until the next one.
  const uint64_t written = since.log_bytes + since.page_bytes;
  if (written >= std::max(min_interval_bytes, 4 * cost)) return true;

  const uint64_t deleted = DeletedBytes(last, since);
  const auto next_cost = static_cast<uint64_t>(KeptShare(last, since) * static_cast<double>(cost));
  if (since.idle) return deleted + written >= std::max(min_interval_bytes / 8, next_cost / 4);
  return deleted >= std::max(min_interval_bytes / 2, 2 * next_cost);
}

}  // namespace cairn
