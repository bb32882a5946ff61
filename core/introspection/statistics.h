// The workers' counts, added up. Any thread may call it.
//
// Only a worker writes its own counters, so a reset notes their sums, to be subtracted from then on.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/pages/process_memory.h"
#include "core/server/feature.h"
#include "core/server/latency_histogram.h"
#include "io/clock.h"

namespace cairn {

class InfoWriter;
class Server;

class Statistics final : public Feature {
 public:
  struct CommandTotals {
    uint64_t calls = 0;
    uint64_t nanos = 0;
    uint64_t rejected = 0;
    uint64_t failed = 0;
  };
  struct Memory : ProcessMemory {
    uint64_t peak = 0;  // Of `allocated`, which is measured at least once a second.
    uint64_t at_start = 0;
  };
  using LatenciesById = std::map<size_t, LatencyHistogram::Counts>;
  using NamedCounts = std::map<std::string_view, uint64_t>;  // As INFO names them.

  explicit Statistics(Server& server);

  // Since the last reset.
  void AddCounts(InfoWriter& info);
  std::vector<CommandTotals> Commands();  // By id.
  LatenciesById Latencies();              // None is empty.
  std::map<std::string, uint64_t> Errors() const;
  void Reset();

  // Since the start. A count of calls may step back by those in progress.
  NamedCounts SumCounts() const;
  std::vector<CommandTotals> SumCommands() const;
  LatenciesById SumLatencies() const;
  Memory MeasureMemory();

  void Tick(Worker& worker) override;

 private:
  struct Traffic {
    io::Duration time{};
    uint64_t commands = 0;
    uint64_t received_bytes = 0;
    uint64_t sent_bytes = 0;
  };

  Server& server_;
  const uint64_t memory_at_start_;
  uint64_t ticks_ = 0;

  std::mutex mutex_;
  NamedCounts counts_at_reset_;
  std::vector<CommandTotals> commands_at_reset_;
  LatenciesById latencies_at_reset_;
  std::deque<Traffic> traffic_;  // At the latest ticks.
  uint64_t peak_memory_ = 0;
};

}  // namespace cairn
