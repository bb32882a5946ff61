#include "core/engine/checkpoint_policy.h"

#include <algorithm>

namespace cairn {

bool CheckpointIsDue(const CheckpointStats& last, const SinceCheckpoint& since, uint64_t min_interval_bytes) {
  const uint64_t cost = last.record_bytes + last.page_bytes;
  const uint64_t to_replay = since.log_bytes - std::min(since.placed_bytes, since.log_bytes);
  if (to_replay >= std::max(min_interval_bytes, cost)) return true;
  // Large values replay quickly, and checkpoints must stay a small part of what loading them writes.
  if (since.log_bytes >= std::max(min_interval_bytes, 4 * cost)) return true;

  const double kept = last.usage.bytes > since.usage.bytes
                          ? static_cast<double>(since.usage.bytes) / static_cast<double>(last.usage.bytes)
                          : 1;
  const auto deleted = static_cast<uint64_t>((1 - kept) * static_cast<double>(last.live_bytes));
  const auto next_cost = static_cast<uint64_t>(kept * static_cast<double>(cost));
  if (since.idle) return deleted + since.log_bytes >= std::max(min_interval_bytes / 8, next_cost / 4);
  return deleted >= std::max(min_interval_bytes / 2, 2 * next_cost);
}

}  // namespace cairn
