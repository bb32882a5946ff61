// When a checkpoint is worth its cost. That bounds restart time, disk use and write amplification.
#pragma once

#include <cstdint>

#include "core/engine/checkpointer.h"

namespace cairn {

struct SinceCheckpoint {
  uint64_t log_bytes = 0;
  uint64_t placed_bytes = 0;  // Those of large values, which a checkpoint only points to.
  Usage usage;                // Now.
  bool idle = false;          // Nothing has been written for a while.
};

bool CheckpointIsDue(const CheckpointStats& last, const SinceCheckpoint& since, uint64_t min_interval_bytes);

}  // namespace cairn
