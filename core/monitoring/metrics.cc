#include "core/monitoring/metrics.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "core/introspection/statistics.h"
#include "core/monitoring/exposition.h"
#include "core/pages/memory.h"
#include "core/server/server.h"
#include "core/tenancy/namespaces.h"

namespace cairn {
namespace {

// A command's buckets end at powers of two of nanoseconds, as some of the histogram's own do.
constexpr int kFirstBoundBits = 8;
constexpr int kLastBoundBits = 33;

struct NamedCount {
  std::string_view in_info;
  std::string_view name;
  std::string_view help;
};
constexpr NamedCount kCounts[] = {
    {"total_connections_received", "connections_total", "Connections accepted."},
    {"rejected_connections", "rejected_connections_total", "Connections turned away."},
    {"total_net_input_bytes", "received_bytes_total", "Bytes of requests."},
    {"total_net_output_bytes", "sent_bytes_total", "Bytes of replies and messages."},
    {"total_error_replies", "error_replies_total", "Replies that were errors."},
    {"keyspace_hits", "keyspace_hits_total", "Reads that found their key."},
    {"keyspace_misses", "keyspace_misses_total", "Reads that did not."},
    {"expired_keys", "expired_keys_total", "Keys that expired."},
    {"evicted_keys", "evicted_keys_total", "Keys that were evicted."}};

double Seconds(io::Duration time) { return std::chrono::duration<double>(time).count(); }

std::vector<Exposition::Bucket> Coarsened(const LatencyHistogram::Counts& counts) {
  std::vector<Exposition::Bucket> buckets;
  for (int bits = kFirstBoundBits; bits <= kLastBoundBits; ++bits)
    buckets.push_back({Seconds(io::Duration(int64_t{1} << bits))});
  for (size_t i = 0; i < counts.size(); ++i) {
    const int bits = std::clamp<int>(static_cast<int>(std::bit_width(LatencyHistogram::MostNanosIn(i))),
                                     kFirstBoundBits, kLastBoundBits);
    buckets[bits - kFirstBoundBits].count += counts[i];
  }
  return buckets;
}

void AddServer(Server& server, Exposition& out) {
  const std::shared_ptr<const Config> config = server.config();
  out.Gauge("build_info", "Always 1.")
      .Add(1, {{"version", CairnVersion()}, {"redis_version", kRedisVersion}});
  out.Gauge("start_time_seconds", "When the server started.").Add(server.started_millis() / 1000);
  out.Gauge("loading", "1 until the data has been recovered.").Add(server.loading());
  out.Gauge("workers", "Threads that run commands.").Add(server.worker_count());
  const std::vector<std::shared_ptr<Client>> clients = server.clients().All();
  out.Gauge("clients", "Open connections.").Add(clients.size());
  out.Gauge("blocked_clients", "Connections in a blocking command.")
      .Add(std::count_if(clients.begin(), clients.end(),
                         [](const auto& client) { return client->activity.Get().blocked; }));
  out.Gauge("max_clients", "maxclients.").Add(config->max_clients);
  const Statistics::NamedCounts counts = server.feature<Statistics>().SumCounts();
  for (const NamedCount& count : kCounts) out.Counter(count.name, count.help).Add(counts.at(count.in_info));

  const Statistics::Memory memory = server.feature<Statistics>().MeasureMemory();
  out.Gauge("memory_used_bytes", "Memory that is allocated.").Add(memory.allocated);
  out.Gauge("memory_data_bytes", "Of that, what holds keys and values.")
      .Add(std::max<int64_t>(DataBytes(), 0));
  out.Gauge("memory_resident_bytes", "The process's resident set.").Add(memory.resident);
  out.Gauge("memory_max_bytes", "maxmemory, or 0.").Add(config->max_memory.value_or(0));
}

void AddDisk(Server& server, Exposition& out) {
  Engine& engine = server.engine();
  if (engine.storage() == nullptr) return;
  const persistence::DiskUsage disk = engine.storage()->segments().usage();
  const CheckpointStats last = engine.checkpointer()->stats();
  out.Gauge("disk_used_bytes", "Size of the store's files.").Add(disk.used + disk.reusable + disk.reserve);
  out.Gauge("disk_live_bytes", "Of that, what the last checkpoint refers to.").Add(last.live_bytes);
  out.Gauge("disk_available_bytes", "Room for more files.").Add(disk.available);
  out.Gauge("disk_max_bytes", "maxdisk, or 0.").Add(server.config()->engine.max_disk);

  out.Counter("log_written_bytes_total", "Bytes written to the log.").Add(engine.log()->written_bytes());
  const persistence::SyncTimes times = engine.log()->sync_times();
  std::vector<Exposition::Bucket> buckets;
  for (const uint64_t count : times.counts)
    buckets.push_back({Seconds(persistence::SyncTimes::MostIn(buckets.size())), count});
  out.Histogram("log_sync_duration_seconds", "Time that a sync of the log takes.")
      .AddBuckets(buckets, Seconds(times.total));
  out.Counter("checkpoints_total", "Checkpoints completed.").Add(last.completed);
  out.Gauge("checkpoint_last_time_seconds", "When the last one was cut, or 0.").Add(last.unix_millis / 1000);
  out.Gauge("checkpoint_last_duration_seconds", "How long it took.").Add(Seconds(last.duration));

  const EngineStats stats = engine.stats();
  out.Counter("spilled_values_total", "Values that left memory for the disk.").Add(stats.spilled_values);
  out.Counter("cleaner_moved_bytes_total", "Live bytes that the cleaner moved out of mostly dead files.")
      .Add(stats.cleaned_bytes);
  out.Counter("scrub_rounds_total", "Times that all data on disk has been checked.").Add(stats.scrub_rounds);
  out.Counter("scrub_mended_total", "Damaged values that were written again from memory.")
      .Add(stats.scrub_mended);
  out.Counter("scrub_lost_total", "Damaged values that memory did not hold.").Add(stats.scrub_lost);
}

void AddNamespaces(Server& server, Exposition& out) {
  std::map<NamespaceId, Usage> usages;
  const KeyspaceList keyspaces = server.engine().store().Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    const Usage usage = live.keyspace->usage();
    usages[live.space->id() & ~kAnnexBit] += IsAnnex(live.space->id()) ? Usage{.bytes = usage.bytes} : usage;
  }
  std::vector<std::pair<std::string, Tenant>> tenants;
  const Namespaces& namespaces = server.feature<Namespaces>();
  for (const std::string& name : namespaces.Names()) {
    // A name may have any bytes, and a label may not.
    const std::string quoted = resp::Quote(name);
    if (Result<Tenant> tenant = namespaces.Find(name); tenant.ok())
      tenants.emplace_back(quoted.substr(1, quoted.size() - 2), *tenant);
  }

  const auto add_usage = [&](std::string_view name, std::string_view help, int64_t Usage::*part) {
    out.Gauge(name, help);
    for (const auto& [label, tenant] : tenants)
      out.Add(std::max<int64_t>(usages[tenant.space->id()].*part, 0), {{"namespace", label}});
  };
  add_usage("namespace_keys", "Keys in all of its databases.", &Usage::keys);
  add_usage("namespace_expiring_keys", "Of those, the ones with a time to live.", &Usage::keys_with_deadline);
  add_usage("namespace_bytes", "Names and data, as its quota counts them.", &Usage::bytes);
  const auto add_limit = [&](std::string_view name, std::string_view help, int64_t Limits::*part) {
    out.Gauge(name, help);
    for (const auto& [label, tenant] : tenants) {
      if (tenant.limits.*part != 0) out.Add(tenant.limits.*part, {{"namespace", label}});
    }
  };
  add_limit("namespace_max_keys", "Its quota of keys, if it has one.", &Limits::max_keys);
  add_limit("namespace_max_bytes", "Its quota of bytes, if it has one.", &Limits::max_bytes);
  add_limit("namespace_max_write_rate", "Its quota of writes a second, if it has one.",
            &Limits::writes_per_second);
  out.Counter("namespace_refusals_total", "Commands refused, by the quota that they would have passed.");
  for (const auto& [label, tenant] : tenants) {
    const Namespace::Refusals& refusals = tenant.space->refusals();
    out.Add(refusals.keys.load(), {{"namespace", label}, {"quota", "keys"}});
    out.Add(refusals.bytes.load(), {{"namespace", label}, {"quota", "bytes"}});
    out.Add(refusals.rate.load(), {{"namespace", label}, {"quota", "rate"}});
  }
}

}  // namespace

void Metrics::AddCommands(Exposition& out) {
  using Totals = Statistics::CommandTotals;
  const Statistics& statistics = server_.feature<Statistics>();
  const std::lock_guard lock(mutex_);
  std::vector<Totals> totals = statistics.SumCommands();
  // Prometheus would take a step back for a restart.
  calls_shown_.resize(totals.size());
  for (size_t id = 0; id < totals.size(); ++id)
    totals[id].calls = calls_shown_[id] = std::max(calls_shown_[id], totals[id].calls);

  const auto& commands = server_.commands().all();
  const auto add = [&](std::string_view name, std::string_view help, uint64_t Totals::*part) {
    out.Counter(name, help);
    for (size_t id = 0; id < totals.size(); ++id) {
      if (totals[id].calls + totals[id].rejected > 0)
        out.Add(totals[id].*part, {{"command", commands[id].name}});
    }
  };
  add("commands_total", "Commands that ran, also inside EXEC and scripts.", &Totals::calls);
  add("commands_failed_total", "Of those, the ones that ended in an error.", &Totals::failed);
  add("commands_rejected_total", "Commands that were refused before they ran.", &Totals::rejected);
  out.Histogram("command_duration_seconds", "Time that a command runs, without its wait for the log.");
  for (const auto& [id, counts] : statistics.SumLatencies()) {
    out.AddBuckets(Coarsened(counts), Seconds(io::Duration(totals[id].nanos)),
                   {{"command", commands[id].name}});
  }
}

std::string Metrics::Text() {
  Exposition out;
  AddServer(server_, out);
  AddCommands(out);
  if (server_.loading()) {
    const RecoveryProgress& progress = server_.engine().recovery();
    out.Gauge("recovery_bytes", "Bytes that recovery has to read.").Add(progress.total_bytes.load());
    out.Gauge("recovery_done_bytes", "Of those, how many it has read.").Add(progress.done_bytes.load());
  } else {
    AddDisk(server_, out);
    AddNamespaces(server_, out);
  }
  return std::move(out).Take();
}

}  // namespace cairn
