// INFO and CONFIG RESETSTAT. A field that would have no true value in Cairn is left out.
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cmath>
#include <numeric>

#include "core/introspection/families.h"
#include "core/introspection/statistics.h"
#include "core/introspection/visible_clients.h"
#include "core/pages/memory.h"
#include "core/server/info_writer.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

#ifdef CAIRN_JEMALLOC
constexpr std::string_view kAllocator = "jemalloc";
#else
constexpr std::string_view kAllocator = "libc";
#endif

std::string Ratio(uint64_t part, uint64_t whole) {
  return fmt::format("{:.2f}", whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole));
}

void AddSize(InfoWriter& info, std::string_view name, uint64_t bytes) {
  info.Add(name, bytes);
  const size_t unit = std::min<size_t>((std::bit_width(bytes | 1) - 1) / 10, 5);
  info.Add(fmt::format("{}_human", name),
           fmt::format("{}{}", unit == 0 ? std::to_string(bytes) : Ratio(bytes, uint64_t{1} << (10 * unit)),
                       "BKMGTP"[unit]));
}

void AddServer(Session& session, InfoWriter& info) {
  const Server& server = session.server();
  const int64_t uptime = (session.store().now() - server.started_millis()) / 1000;
  info.Add("redis_version", kRedisVersion);
  info.Add("cairn_version", CairnVersion());
  info.Add("redis_mode",
           session.worker().config().cluster_mode == ClusterMode::kOff ? "standalone" : "cluster");
  info.Add("arch_bits", 8 * sizeof(void*));
  info.Add("run_id", server.run_id());
  info.Add("tcp_port", session.worker().config().port);
  info.Add("server_time_usec", session.worker().clock().Wall().count());
  info.Add("uptime_in_seconds", uptime);
  info.Add("uptime_in_days", uptime / (int64_t{24} * 3600));
  if (session.In(Mode::kConfined)) return;
  if (utsname system{}; uname(&system) == 0)
    info.Add("os", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  info.Add("multiplexing_api", session.worker().loop().name());
  info.Add("process_id", getpid());
  info.Add("io_threads_active", server.worker_count() > 1 ? 1 : 0);
}

void AddClients(Session& session, InfoWriter& info) {
  const std::vector<ClientView> views = VisibleClients(session);
  const auto count = [&](const auto& counts) { return std::count_if(views.begin(), views.end(), counts); };
  info.Add("connected_clients", views.size());
  info.Add("maxclients", session.worker().config().max_clients);
  info.Add("blocked_clients",
           count([](const ClientView& view) { return view.activity.blocked || view.activity.paused; }));
  info.Add("tracking_clients", count([](const ClientView& view) { return view.In(Mode::kTracking); }));
  info.Add("pubsub_clients", count([](const ClientView& view) { return view.In(Mode::kSubscribed); }));
  info.Add("watching_clients", count([](const ClientView& view) { return view.activity.watched_keys > 0; }));
  if (session.In(Mode::kConfined)) return;
  const Interests::Counts interests = session.store().store().interests().counts();
  info.Add("total_watched_keys", interests.watched_keys);
  info.Add("total_blocking_keys", interests.awaited_keys);
  info.Add("total_blocking_keys_on_nokey", interests.keys_awaited_for_loss);
}

// Of the session's databases, by number.
std::map<Database, Usage> UsageByDatabase(Session& session) {
  std::map<Database, Usage> usages;
  const KeyspaceList keyspaces = session.store().store().Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    if (live.space == session.space()) usages[live.db] = live.keyspace->usage();
  }
  return usages;
}

void AddMemory(Session& session, InfoWriter& info) {
  const Config& config = session.worker().config();
  info.Add("maxmemory_policy", FindSetting("maxmemory-policy")->get(config));
  if (session.In(Mode::kConfined)) {
    Usage sum;
    for (const auto& [db, usage] : UsageByDatabase(session)) sum += usage;
    return AddSize(info, "used_memory", std::max<int64_t>(sum.bytes, 0));
  }
  const Statistics::Memory memory = session.server().feature<Statistics>().MeasureMemory();
  const uint64_t data = std::min<uint64_t>(DataBytes(), memory.allocated);
  AddSize(info, "used_memory", memory.allocated);
  AddSize(info, "used_memory_rss", memory.resident);
  AddSize(info, "used_memory_peak", memory.peak);
  info.Add("used_memory_peak_perc", Ratio(100 * memory.allocated, memory.peak) + "%");
  info.Add("used_memory_overhead", memory.allocated - data);
  info.Add("used_memory_startup", memory.at_start);
  info.Add("used_memory_dataset", data);
  info.Add("allocator_allocated", memory.allocated);
  info.Add("allocator_active", memory.active);
  AddSize(info, "total_system_memory",
          static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE));
  AddSize(info, "maxmemory", config.max_memory.value_or(0));
  info.Add("allocator_frag_ratio", Ratio(memory.active, memory.allocated));
  info.Add("allocator_frag_bytes", static_cast<int64_t>(memory.active - memory.allocated));
  info.Add("mem_fragmentation_ratio", Ratio(memory.resident, memory.allocated));
  info.Add("mem_fragmentation_bytes", static_cast<int64_t>(memory.resident - memory.allocated));
  info.Add("mem_allocator", kAllocator);
  info.Add("mem_not_counted_for_evict", 0);
  info.Add("lazyfree_pending_objects", session.store().store().graveyard().size());
}

void AddLoading(const Server& server, InfoWriter& info) {
  const uint64_t total = server.engine().recovery().total_bytes;
  const uint64_t done = server.engine().recovery().done_bytes;
  info.Add("loading_start_time", server.started_millis() / 1000);
  info.Add("loading_total_bytes", total);
  info.Add("loading_loaded_bytes", done);
  info.Add("loading_loaded_perc", Ratio(100 * done, total));
}

void AddPersistence(Session& session, InfoWriter& info) {
  const Server& server = session.server();
  const Checkpointer* const checkpointer = server.engine().checkpointer();
  info.Add("loading", server.loading() ? 1 : 0);
  info.Add("async_loading", 0);
  info.Add("aof_enabled", checkpointer != nullptr ? 1 : 0);
  // A write that fails ends the process.
  for (const std::string_view name : {"aof_last_bgrewrite_status", "aof_last_write_status"})
    info.Add(name, "ok");
  if (session.In(Mode::kConfined)) return;
  if (server.loading()) AddLoading(server, info);
  const int busy = checkpointer != nullptr && checkpointer->busy() ? 1 : 0;
  const CheckpointStats last = checkpointer != nullptr ? checkpointer->stats() : CheckpointStats();
  info.Add("aof_rewrite_in_progress", busy);
  info.Add("aof_rewrite_scheduled", 0);
  if (checkpointer == nullptr) return;
  info.Add("checkpoints", last.completed);
  info.Add("checkpoint_last_millis", std::chrono::floor<std::chrono::milliseconds>(last.duration).count());
  info.Add("checkpoint_last_bytes", last.index_bytes + last.page_bytes);
  info.Add("log_written_bytes", server.engine().log()->written_bytes());
  info.Add("log_syncs", server.engine().log()->syncs());
  const persistence::DiskUsage disk = server.engine().storage()->segments().usage();
  info.Add("disk_used_bytes", disk.used + disk.reusable + disk.reserve);
  info.Add("disk_available_bytes", disk.available);
  info.Add("disk_live_bytes", last.live_bytes);
  const EngineStats engine = server.engine().stats();
  info.Add("spilled_values", engine.spilled_values);
  info.Add("cleaned_bytes", engine.cleaned_bytes);
  info.Add("scrub_rounds", engine.scrub_rounds);
  info.Add("scrub_mended", engine.scrub_mended);
  info.Add("scrub_lost", engine.scrub_lost);
}

void AddProcessorTime(InfoWriter& info) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  info.Add("used_cpu_sys", fmt::format("{}.{:06}", usage.ru_stime.tv_sec, usage.ru_stime.tv_usec));
  info.Add("used_cpu_user", fmt::format("{}.{:06}", usage.ru_utime.tv_sec, usage.ru_utime.tv_usec));
}

void AddCommands(Server& server, InfoWriter& info) {
  const std::vector<Statistics::CommandTotals> totals = server.feature<Statistics>().Commands();
  for (const CommandInfo& command : server.commands().all()) {
    const Statistics::CommandTotals& total = totals[command.id];
    if (total.calls + total.rejected + total.failed == 0) continue;
    info.Add(fmt::format("cmdstat_{}", command.name),
             fmt::format("calls={},usec={},usec_per_call={},rejected_calls={},failed_calls={}", total.calls,
                         total.nanos / 1000, Ratio(total.nanos, total.calls * 1000), total.rejected,
                         total.failed));
  }
}

double MicrosAt(double percentile, const LatencyHistogram::Counts& counts) {
  const auto calls = static_cast<double>(std::accumulate(counts.begin(), counts.end(), uint64_t{0}));
  const auto rank = static_cast<uint64_t>(std::clamp(std::ceil(calls * percentile / 100), 1.0, calls));
  size_t bucket = 0;
  for (uint64_t seen = counts[0]; seen < rank;) seen += counts[++bucket];
  return static_cast<double>(LatencyHistogram::MostNanosIn(bucket)) / 1000;
}

void AddLatencies(Session& session, InfoWriter& info) {
  const Config& config = session.worker().config();
  if (!config.tracks_latency) return;
  for (const auto& [id, counts] : session.server().feature<Statistics>().Latencies()) {
    std::vector<std::string> parts;
    parts.reserve(config.latency_percentiles.size());
    for (const double percentile : config.latency_percentiles)
      parts.push_back(fmt::format("p{}={:.3f}", percentile, MicrosAt(percentile, counts)));
    info.Add(fmt::format("latency_percentiles_usec_{}", session.server().commands().all()[id].name),
             fmt::to_string(fmt::join(parts, ",")));
  }
}

void AddServerWideSections(Session& session, InfoWriter& info) {
  Statistics& statistics = session.server().feature<Statistics>();
  if (info.Section("Threads")) {
    std::vector<size_t> clients(session.server().worker_count());
    for (const std::shared_ptr<Client>& client : session.server().clients().All()) ++clients[client->worker];
    for (size_t i = 0; i < clients.size(); ++i)
      info.Add(fmt::format("io_thread_{}", i), fmt::format("clients={}", clients[i]));
  }
  if (info.Section("Stats")) statistics.AddCounts(info);
  if (info.Section("CPU")) AddProcessorTime(info);
  if (info.Section("Commandstats")) AddCommands(session.server(), info);
  if (info.Section("Errorstats")) {
    for (const auto& [code, count] : statistics.Errors())
      info.Add("errorstat_" + code, fmt::format("count={}", count));
  }
  if (info.Section("Latencystats")) AddLatencies(session, info);
}

void AddKeyspace(Session& session, InfoWriter& info) {
  for (const auto& [db, usage] : UsageByDatabase(session)) {
    // Parsers need avg_ttl. Zero is Redis's value for "not estimated".
    if (usage.keys > 0)
      info.Add(fmt::format("db{}", db),
               fmt::format("keys={},expires={},avg_ttl=0", usage.keys, usage.keys_with_deadline));
  }
}

Status Info(Args args, Session& session, Reply& reply) {
  InfoWriter info(args);
  if (info.Section("Server")) AddServer(session, info);
  if (info.Section("Clients")) AddClients(session, info);
  if (info.Section("Memory")) AddMemory(session, info);
  if (info.Section("Persistence")) AddPersistence(session, info);
  if (info.Section("Cluster"))
    info.Add("cluster_enabled", session.worker().config().cluster_mode == ClusterMode::kOff ? 0 : 1);
  if (info.Section("Keyspace")) AddKeyspace(session, info);
  if (!session.In(Mode::kConfined)) AddServerWideSections(session, info);
  for (Feature* feature : session.server().features()) feature->AddInfo(session, info);
  reply.Verbatim(info.Text());
  return {};
}

Status ResetStatistics(Args, Session& session, Reply& reply) {
  Server& server = session.server();
  server.feature<Statistics>().Reset();
  // This call was counted as it began, and belongs after the reset.
  session.worker().stats().commands[server.commands().FindByFullName("config|resetstat")->id].calls.Add();
  reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "info",
     .arity = -1,
     .flags = kLoading | kStale,
     .categories = category::kDangerous,
     .run = Handler::InNamespace(Info),
     .syntax = "[section [section ...]]",
     .summary = "Describes the server."},
    {.name = "config|resetstat",
     .arity = 2,
     .flags = kOperator,
     .run = Handler::WholeServer(ResetStatistics),
     .summary = "Starts INFO's counts afresh."},
};

}  // namespace

Family InfoCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
