// What an operator may change while the engine runs.
#pragma once

#include <cstdint>

#include "persistence/log_writer.h"

namespace cairn {

enum class EvictionPolicy : uint8_t {
  kNoEviction,
  kAllKeysLru,
  kAllKeysLfu,
  kAllKeysLrm,
  kAllKeysRandom,
  kVolatileLru,
  kVolatileLfu,
  kVolatileLrm,
  kVolatileRandom,
  kVolatileTtl,
};

struct EngineSettings {
  persistence::SyncPolicy sync = persistence::SyncPolicy::kAlways;
  // 0 is no limit.
  uint64_t max_memory = 0;
  uint64_t max_disk = 0;
  EvictionPolicy eviction = EvictionPolicy::kNoEviction;
  // The log may always grow by this much before a checkpoint.
  uint64_t min_checkpoint_interval_bytes = 128 << 20;
  // How long the log is kept after a checkpoint has made it unneeded.
  int64_t log_retention_seconds = 0;
  // How often everything on disk is read back and checked. 0 is never.
  int64_t scrub_interval_seconds = 24 * 3600;
};

}  // namespace cairn
