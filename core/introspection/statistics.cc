#include "core/introspection/statistics.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/server/info_writer.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

constexpr size_t kTicksInRates = 16;
constexpr uint64_t kTicksPerMemorySample = 10;

constexpr std::string_view kCommandsRun = "total_commands_processed";
constexpr std::string_view kReceived = "total_net_input_bytes";
constexpr std::string_view kSent = "total_net_output_bytes";

constexpr std::pair<std::string_view, Counter WorkerStats::*> kWorkerCounts[] = {
    {"total_connections_received", &WorkerStats::connections},
    {"rejected_connections", &WorkerStats::rejected_connections},
    {kReceived, &WorkerStats::received_bytes},
    {kSent, &WorkerStats::sent_bytes},
    {"total_error_replies", &WorkerStats::errors},
    {"client_query_buffer_limit_disconnections", &WorkerStats::input_limit_closures},
    {"client_output_buffer_limit_disconnections", &WorkerStats::output_limit_closures}};

constexpr std::pair<std::string_view, Counter KeyStats::*> kKeyCounts[] = {
    {"keyspace_hits", &KeyStats::hits},
    {"keyspace_misses", &KeyStats::misses},
    {"expired_keys", &KeyStats::expired_keys},
    {"expired_subkeys", &KeyStats::expired_items},
    {"evicted_keys", &KeyStats::evicted_keys}};

// A call that is abandoned is counted and then uncounted, so a sum can step back.
uint64_t Since(uint64_t now, uint64_t then) { return now - std::min(now, then); }

}  // namespace

Statistics::Statistics(Server& server)
    : server_(server), memory_at_start_(ProcessMemory::Measure().allocated) {}

Statistics::NamedCounts Statistics::SumCounts() const {
  NamedCounts sums;
  sums["lazyfreed_objects"] = server_.engine().store().graveyard().freed();
  uint64_t& calls = sums[kCommandsRun];
  for (size_t i = 0; i < server_.worker_count(); ++i) {
    Worker& worker = server_.worker(i);
    for (const auto& [name, counter] : kWorkerCounts) sums[name] += (worker.stats().*counter).value();
    for (const auto& [name, counter] : kKeyCounts) sums[name] += (worker.key_stats().*counter).value();
    for (const CommandStats& command : worker.stats().commands) calls += command.calls.value();
  }
  return sums;
}

std::vector<Statistics::CommandTotals> Statistics::SumCommands() const {
  std::vector<CommandTotals> sums(server_.commands().all().size());
  for (size_t i = 0; i < server_.worker_count(); ++i) {
    for (size_t id = 0; id < sums.size(); ++id) {
      const CommandStats& stats = server_.worker(i).stats().commands[id];
      sums[id].calls += stats.calls.value();
      sums[id].nanos += stats.nanos.value();
      sums[id].rejected += stats.rejected.value();
      sums[id].failed += stats.failed.value();
    }
  }
  return sums;
}

Statistics::LatenciesById Statistics::SumLatencies() const {
  LatenciesById sums;
  for (size_t i = 0; i < server_.worker_count(); ++i) {
    const std::vector<CommandStats>& commands = server_.worker(i).stats().commands;
    for (size_t id = 0; id < commands.size(); ++id) {
      if (!commands[id].latencies.empty()) commands[id].latencies.AddTo(sums[id]);
    }
  }
  return sums;
}

void Statistics::AddCounts(InfoWriter& info) {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, sum] : SumCounts()) info.Add(name, Since(sum, counts_at_reset_[name]));
  int64_t longest_turn = 0;
  for (size_t i = 0; i < server_.worker_count(); ++i)
    longest_turn = std::max(longest_turn, server_.worker(i).stats().longest_turn_micros.load());
  info.Add("longest_turn_cpu_usec", longest_turn);
  const auto rate = [&](uint64_t Traffic::*count) {
    if (traffic_.size() < 2) return 0.0;
    const std::chrono::duration<double> time = traffic_.back().time - traffic_.front().time;
    return static_cast<double>(Since(traffic_.back().*count, traffic_.front().*count)) / time.count();
  };
  info.Add("instantaneous_ops_per_sec", static_cast<int64_t>(rate(&Traffic::commands)));
  info.Add("instantaneous_input_kbps", fmt::format("{:.2f}", rate(&Traffic::received_bytes) / 1024));
  info.Add("instantaneous_output_kbps", fmt::format("{:.2f}", rate(&Traffic::sent_bytes) / 1024));
}

std::vector<Statistics::CommandTotals> Statistics::Commands() {
  const std::lock_guard lock(mutex_);
  std::vector<CommandTotals> totals = SumCommands();
  for (size_t id = 0; id < commands_at_reset_.size(); ++id) {
    for (const auto count :
         {&CommandTotals::calls, &CommandTotals::nanos, &CommandTotals::rejected, &CommandTotals::failed}) {
      totals[id].*count = Since(totals[id].*count, commands_at_reset_[id].*count);
    }
  }
  return totals;
}

Statistics::LatenciesById Statistics::Latencies() {
  const std::lock_guard lock(mutex_);
  LatenciesById latencies = SumLatencies();
  for (const auto& [id, old] : latencies_at_reset_) {
    std::transform(latencies[id].begin(), latencies[id].end(), old.begin(), latencies[id].begin(), Since);
  }
  std::erase_if(latencies, [](const auto& entry) { return entry.second == LatencyHistogram::Counts{}; });
  return latencies;
}

std::map<std::string, uint64_t> Statistics::Errors() const {
  std::map<std::string, uint64_t> sums;
  for (size_t i = 0; i < server_.worker_count(); ++i) {
    for (const auto& [code, count] : server_.worker(i).stats().errors_by_code.Get()) sums[code] += count;
  }
  return sums;
}

void Statistics::Reset() {
  const std::lock_guard lock(mutex_);
  counts_at_reset_ = SumCounts();
  commands_at_reset_ = SumCommands();
  latencies_at_reset_ = SumLatencies();
  traffic_.clear();
  peak_memory_ = 0;
  for (size_t i = 0; i < server_.worker_count(); ++i) {
    server_.worker(i).stats().errors_by_code.Update([](auto& counts) { counts.clear(); });
    server_.worker(i).stats().longest_turn_micros = 0;
  }
}

Statistics::Memory Statistics::MeasureMemory() {
  const ProcessMemory now = ProcessMemory::Measure();
  const std::lock_guard lock(mutex_);
  peak_memory_ = std::max(peak_memory_, now.allocated);
  return {now, peak_memory_, memory_at_start_};
}

void Statistics::Tick(Worker& worker) {
  if (ticks_++ % kTicksPerMemorySample == 0) MeasureMemory();
  NamedCounts sums = SumCounts();
  const std::lock_guard lock(mutex_);
  traffic_.push_back({worker.clock().Steady(), sums[kCommandsRun], sums[kReceived], sums[kSent]});
  if (traffic_.size() > kTicksInRates) traffic_.pop_front();
}

}  // namespace cairn
