// The files that Redis or Valkey has left in the data directory. Finding them blocks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/engine.h"
#include "core/server/config.h"

namespace cairn {

// Files that hold one state between them.
struct RedisData {
  std::vector<std::string> paths;  // In the order of loading.
  bool is_append_only = false;
  uint64_t bytes = 0;
  int64_t modified_seconds = 0;
  std::string fingerprint;
};

struct RedisFiles {
  // A dump.rdb that was written from this store does not count. Nor, in a store that has data, do
  // append-only files that cannot be read.
  static absl::StatusOr<RedisFiles> Find(const Config& config, Engine& engine, bool has_data);

  // What Redis would have loaded, or else what there is.
  const RedisData* Choose(const Config& config) const;

  std::optional<RedisData> dump;
  std::optional<RedisData> append_only;
  bool has_own_dump = false;
  bool dump_holds_data = false;  // Whoever wrote it.
};

}  // namespace cairn
