// When a checkpoint is worth its cost. That bounds restart time, disk use and write amplification.
#pragma once

#include <cstdint>

#include "core/engine/checkpointer.h"

namespace cairn {

struct SinceCheckpoint {
  uint64_t log_bytes = 0;
  uint64_t placed_bytes = 0;  // Those of large values, which a checkpoint only points to.
  uint64_t page_bytes = 0;    // Written to make room in memory.
  uint64_t dirtied_bytes = 0;
  Usage usage;        // Now.
  bool idle = false;  // Nothing has been written for a while.
};

// Estimates, from how far the data has shrunk.
double KeptShare(const CheckpointStats& last, const SinceCheckpoint& since);
uint64_t DeletedBytes(const CheckpointStats& last, const SinceCheckpoint& since);

bool CheckpointIsDue(const CheckpointStats& last, const SinceCheckpoint& since, uint64_t min_interval_bytes);

}  // namespace cairn
