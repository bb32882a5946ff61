// One worker's counts. It alone writes them, and any thread may read.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "core/server/guarded.h"
#include "core/server/latency_histogram.h"
#include "core/store/counter.h"

namespace cairn {

struct CommandStats {
  Counter calls;
  Counter rejected;  // Before they ran.
  Counter failed;
  Counter nanos;
  LatencyHistogram latencies;
};

struct WorkerStats {
  explicit WorkerStats(size_t command_count) : commands(command_count) {}

  std::vector<CommandStats> commands;  // By id.
  Counter connections;
  Counter rejected_connections;
  Counter input_limit_closures;
  Counter output_limit_closures;
  Counter received_bytes;
  Counter sent_bytes;
  Counter errors;
  // Of processor time, and up to 0.5 ms too high. Any thread may set it back to 0.
  std::atomic<int64_t> longest_turn_micros = 0;
  Guarded<std::map<std::string, uint64_t, std::less<>>> errors_by_code;
};

}  // namespace cairn
