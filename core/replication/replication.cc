#include "core/replication/replication.h"

#include "core/server/connection.h"
#include "core/server/info_writer.h"

namespace cairn {
namespace {

using Phase = UplinkState::Phase;
using Stage = Failover::Stage;

// Enough for what a primary may have given out, over several restarts, that never reached this replica.
constexpr Version kVersionsSkippedAtPromotion = 16 * persistence::kVersionsSkippedAtStart;

int64_t SecondsIn(io::Duration time) { return std::chrono::floor<std::chrono::seconds>(time).count(); }

}  // namespace

Replication::Replication(Server& server)
    : server_(server), downlinks_(server.feature<Downlinks>()), uplink_(server, [this](bool took_over) {
        failover_.Update(
            [&](Failover& failover) { failover.stage = took_over ? Stage::kHandedOver : Stage::kRefused; });
      }) {
  server.commands().Add(ReplicationCommands());
  server.commands().Add(FeedCommands());
}

absl::Status Replication::Load(Transaction& transaction) {
  const std::shared_ptr<const Config> config = server_.config();
  Configure(*config, *config);
  if (!config->replication.primary) {
    RedisPlace::Forget(transaction);
    return absl::OkStatus();
  }
  transaction.store().SetReplica(true);
  server_.set_follows_catalog(!RedisPlace::Load(transaction));
  uplink_.Follow(config->replication.primary, /*hands_over=*/false);
  return absl::OkStatus();
}

std::shared_ptr<Job> Replication::MakeJob() {
  return MakeJobOf([this](Workplace& place) {
    if (place.transaction.worker() != 0) return false;
    const bool failed_over = fails_over_ && StepFailover(server_.worker(0));
    return uplink_.Step(server_.worker(0)) || failed_over;
  });
}

void Replication::Tick(Worker& worker) { uplink_.Tick(worker); }

void Replication::Configure(const Config& config, const Config&) {
  const bool screens = config.replication.primary && !config.replication.serves_stale_data;
  if (std::exchange(screens_stale_reads_, screens) != screens) server_.AddScreen(screens ? 1 : -1);
}

Status Replication::Screen(Session& session, const Request& request) {
  const ReplicationConfig& config = session.worker().config().replication;
  // A write is refused as a write.
  if (!config.primary || config.serves_stale_data || uplink_.is_up() ||
      request.command->Has(command_flag::kStale) || request.command->Has(command_flag::kWrite))
    return {};
  return Error("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");
}

bool Replication::Holds(Session&, const Request&, CommandFlags flags) {
  return fails_over_ &&
         (flags & (command_flag::kWrite | command_flag::kRunsCommands | command_flag::kChangesCatalog)) != 0;
}

void Replication::SetPrimaryInConfig(const std::optional<PrimaryAddress>& primary) {
  CHECK(server_
            .Reconfigure([&](Config& config) {
              config.replication.primary = primary;
              config.overridden.insert("replicaof");
              return Status();
            })
            .ok());
}

void Replication::BecomeReplica(Transaction& transaction, const PrimaryAddress& primary, bool hands_over) {
  LOG(INFO) << "Becoming a replica of " << resp::Quote(primary.host) << " port " << primary.port;
  const bool was_primary = !uplink_.state().primary;
  transaction.store().SetReplica(true);
  server_.set_follows_catalog(true);
  uplink_.Follow(primary, hands_over);
  if (was_primary) downlinks_.BecomeReplica();
  SetPrimaryInConfig(primary);
  for (size_t i = 0; was_primary && i < server_.worker_count(); ++i) {
    Worker& worker = server_.worker(i);
    worker.loop().Post([&worker] {
      worker.ForEachConnection([](Connection& connection) { connection.Unblock(kNoLongerPrimary.text()); });
    });
  }
}

void Replication::BecomePrimary(Transaction& transaction) {
  LOG(INFO) << "Becoming a primary";
  Store& store = transaction.store();
  const Version version = std::max(store.LatestVersion(), offset()) + kVersionsSkippedAtPromotion;
  store.RaiseClocks(version);
  persistence::LogWriter* const log = server_.engine().log();
  // No group has both a primary's changes and this server's own.
  const GroupNumber last = log == nullptr ? 0 : log->CutAt(version).point.group;
  transaction.journal().DependOn(last);
  transaction.journal().NoteLastGroup(last);
  store.SetReplica(false);
  server_.set_follows_catalog(false);
  uplink_.Follow(std::nullopt, /*hands_over=*/false);
  RedisPlace::Forget(transaction);
  ClearStaging(server_, transaction);
  SetPrimaryInConfig(std::nullopt);
  downlinks_.BecomePrimary(last);
}

uint64_t Replication::offset() const {
  const UplinkState link = uplink_.state();
  const persistence::LogWriter* const log = server_.engine().log();
  if (link.primary && (link.follows_redis || log == nullptr)) return link.offset.value_or(0);
  if (log == nullptr || server_.recovering()) return 0;
  // Part of a snapshot says nothing of how far the data that is served has come.
  const KeyspaceList keyspaces = server_.engine().store().Keyspaces();
  const bool is_staging = std::any_of(keyspaces->begin(), keyspaces->end(),
                                      [](const LiveKeyspace& live) { return IsStaging(live.space->id()); });
  const persistence::LogWriter::Cut end = log->end();
  const Version version = (end.position.run != 0 ? end.position : end.point).version;
  return is_staging ? 0 : std::max(version, link.offset.value_or(0));
}

void Replication::BeginFailover(const Failover& failover) {
  DCHECK(!fails_over_);
  failover_.Update([&](Failover& current) { current = failover; });
  fails_over_ = true;
  server_.AddScreen(1);
}

void Replication::AbortFailover(Transaction& transaction) {
  DCHECK(fails_over_);
  LOG(WARNING) << "The failover is given up";
  uplink_.state().primary ? BecomePrimary(transaction) : transaction.store().SetReplica(false);
  EndFailover();
}

void Replication::EndFailover() {
  fails_over_ = false;
  server_.AddScreen(-1);
}

bool Replication::StepFailover(Worker& worker) {
  Transaction& transaction = worker.transaction();
  if (!transaction.locks().TryLockAll(/*starving=*/true)) return true;
  Failover failover = failover_.Get();
  const auto enter = [&](Stage stage) {
    failover_.Update([&](Failover& current) { current.stage = stage; });
  };
  if (!fails_over_) failover.stage = Stage::kHandingOver;
  if (failover.stage == Stage::kPausing) {
    // Writes are held already. This stops expiry and eviction too.
    transaction.store().SetReplica(true);
    transaction.journal().NoteLastGroup(server_.engine().log()->CutAt(0).point.group);
    enter(Stage::kAwaitingReplica);
  } else if (failover.stage == Stage::kAwaitingReplica) {
    const bool is_late = failover.deadline && worker.clock().Steady() >= *failover.deadline;
    std::optional<PrimaryAddress> chosen = is_late && failover.forced ? failover.target : std::nullopt;
    for (const ReplicaState& replica : downlinks_.Replicas()) {
      const PrimaryAddress address{replica.host, replica.port};
      // Under replica-acks, handing over any sooner would fail the last writes' replies.
      const bool has_synced = worker.config().replication.acks == 0 || replica.durable == replica.applied;
      if (replica.online && replica.offset == offset() && has_synced &&
          failover.target.value_or(address) == address)
        chosen = address;
    }
    if (chosen) {
      enter(Stage::kHandingOver);
      BecomeReplica(transaction, *chosen, /*hands_over=*/true);
    } else if (is_late) {
      AbortFailover(transaction);
    }
  } else if (failover.stage != Stage::kHandingOver) {
    failover.stage == Stage::kHandedOver ? EndFailover() : AbortFailover(transaction);
  }
  worker.workplace().finish();
  return false;
}

void Replication::AddUplinkInfo(const UplinkState& link, const Config& config, InfoWriter& info) const {
  const io::Duration now = server_.engine().clock().Steady();
  const bool is_up = link.phase == Phase::kUp;
  info.Add("master_host", link.primary->host);
  info.Add("master_port", link.primary->port);
  info.Add("master_link_status", is_up ? "up" : "down");
  info.Add("master_last_io_seconds_ago", is_up ? SecondsIn(now - link.heard_at) : -1);
  info.Add("master_sync_in_progress", link.phase == Phase::kSyncing ? 1 : 0);
  info.Add("slave_read_repl_offset", offset());
  info.Add("slave_repl_offset", offset());
  if (!is_up)
    info.Add("master_link_down_since_seconds", link.down_since ? SecondsIn(now - *link.down_since) : -1);
  if (!link.last_error.empty())
    info.Add(link.phase == Phase::kHalted ? "master_link_halted" : "master_link_error", link.last_error);
  // Sentinel must not promote one that has stopped following.
  info.Add("slave_priority", link.phase == Phase::kHalted ? 0 : config.replication.priority);
  info.Add("slave_read_only", 1);
  info.Add("replica_announced", config.replication.is_announced ? 1 : 0);
}

void Replication::AddInfo(Session& session, InfoWriter& info) {
  if (!info.Section("Replication")) return;
  const Config& config = session.worker().config();
  UplinkState link = uplink_.state();
  if (server_.recovering()) link.primary = config.replication.primary;
  info.Add("role", link.primary ? "slave" : "master");
  if (session.In(Mode::kConfined)) return;
  if (link.primary) AddUplinkInfo(link, config, info);
  const std::vector<ReplicaState> replicas = downlinks_.Replicas();
  info.Add("connected_slaves", replicas.size());
  const io::Duration now = session.worker().clock().Steady();
  int64_t prompt = 0;
  for (size_t i = 0; i < replicas.size(); ++i) {
    const ReplicaState& replica = replicas[i];
    if (replica.IsPrompt(now, config.replication)) ++prompt;
    info.Add(fmt::format("slave{}", i),
             fmt::format("ip={},port={},state={},offset={},lag={}", replica.host, replica.port,
                         replica.online ? "online" : "send_bulk", replica.offset, replica.LagSeconds(now)));
  }
  if (config.replication.min_replicas > 0) info.Add("min_slaves_good_slaves", prompt);
  info.Add("master_failover_state", !fails_over_   ? "no-failover"
                                    : link.primary ? "failover-in-progress"
                                                   : "waiting-for-sync");
  const persistence::LogWriter* const log = server_.recovering() ? nullptr : server_.engine().log();
  const uint64_t run = log == nullptr ? 0 : log->end().position.run;
  info.Add("master_replid", run == 0 ? server_.run_id() : fmt::format("{:040x}", run));
  info.Add("master_repl_offset", offset());
  info.Add("repl_backlog_active", 0);
}

}  // namespace cairn
