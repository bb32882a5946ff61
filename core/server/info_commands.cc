// INFO.
#include <unistd.h>

#include "core/pages/memory.h"
#include "core/server/info_writer.h"
#include "core/server/server.h"
#include "core/server/server_commands.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

void AddServer(Session& session, InfoWriter& info) {
  const Server& server = session.server();
  info.Add("redis_version", kRedisVersion);
  info.Add("cairn_version", CairnVersion());
  info.Add("redis_mode", "standalone");
  info.Add("multiplexing_api", session.worker().loop().name());
  info.Add("process_id", getpid());
  info.Add("run_id", server.run_id());
  info.Add("tcp_port", session.worker().config().port);
  info.Add("uptime_in_seconds", (session.store().now() - server.started_millis()) / 1000);
}

void AddPersistence(const Server& server, InfoWriter& info) {
  const Checkpointer* const checkpointer = server.engine().checkpointer();
  const int busy = checkpointer != nullptr && checkpointer->busy() ? 1 : 0;
  info.Add("loading", server.loading() ? 1 : 0);
  info.Add("rdb_bgsave_in_progress", busy);
  info.Add("rdb_last_save_time", LastSaveSeconds(server));
  info.Add("aof_enabled", checkpointer != nullptr ? 1 : 0);
  info.Add("aof_rewrite_in_progress", busy);
  if (checkpointer == nullptr) return;
  const CheckpointStats last = checkpointer->stats();
  info.Add("rdb_saves", last.completed);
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

void AddKeyspace(Session& session, InfoWriter& info) {
  const KeyspaceList keyspaces = session.store().store().Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    const Usage usage = live.space == session.space() ? live.keyspace->usage() : Usage();
    if (usage.keys <= 0) continue;
    info.Add(fmt::format("db{}", live.db),
             fmt::format("keys={},expires={}", usage.keys, usage.keys_with_deadline));
  }
}

Status Info(Args args, Session& session, Reply& reply) {
  InfoWriter info(args);
  if (info.Section("Server")) AddServer(session, info);
  if (info.Section("Clients")) info.Add("connected_clients", session.server().clients().size());
  if (info.Section("Memory")) info.Add("used_memory", DataBytes());
  if (info.Section("Persistence")) AddPersistence(session.server(), info);
  if (info.Section("Replication")) info.Add("role", "master");
  if (info.Section("Keyspace")) AddKeyspace(session, info);
  for (Feature* feature : session.server().features()) feature->AddInfo(session, info);
  reply.Verbatim(info.Text());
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
};

}  // namespace

Family InfoCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
