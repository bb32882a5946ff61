// What an operator or a client says about replicas.
#include "core/introspection/timeout.h"
#include "core/replication/replication.h"
#include "core/server/connection.h"

namespace cairn {
namespace {

using namespace command_flag;
using Phase = UplinkState::Phase;

Replication& ReplicationOf(Session& session) { return session.server().feature<Replication>(); }
std::vector<ReplicaState> ReplicasOf(Server& server) { return server.feature<Downlinks>().Replicas(); }

Status ReplicaOf(Args args, Session& session, Reply& reply) {
  Replication& replication = ReplicationOf(session);
  session.store().LockAllWithoutReading();
  if (replication.fails_over()) return Error("ERR REPLICAOF not allowed while failing over.");
  const UplinkState link = replication.uplink();
  if (IsWord(args[0], "NO") && IsWord(args[1], "ONE")) {
    if (link.primary) replication.BecomePrimary(session.store());
    reply.Ok();
    return {};
  }
  const std::optional<PrimaryAddress> primary = PrimaryAddress::Parse(args[0], args[1]);
  if (!primary)
    return IsHostName(args[0]) ? Error("ERR Invalid master port") : Error("ERR Invalid master host");
  if (link.primary == primary && link.phase != Phase::kHalted) {
    reply.Simple("OK Already connected to specified master");
    return {};
  }
  replication.BecomeReplica(session.store(), *primary);
  reply.Ok();
  return {};
}

Status Role(Args, Session& session, Reply& reply) {
  const UplinkState link = ReplicationOf(session).uplink();
  const bool may_know = !session.In(Mode::kConfined);
  const auto offset = static_cast<int64_t>(may_know ? ReplicationOf(session).offset() : 0);
  if (link.primary) {
    constexpr std::string_view kPhases[] = {"connect", "connecting", "handshake",
                                            "sync",    "connected",  "connect"};
    reply.Array(5);
    reply.Bulk("slave");
    reply.Bulk(may_know ? link.primary->host : "");
    reply.Integer(may_know ? link.primary->port : 0);
    reply.Bulk(kPhases[static_cast<size_t>(link.phase)]);
    reply.Integer(link.phase == Phase::kUp ? offset : -1);
    return {};
  }
  std::vector<ReplicaState> replicas = ReplicasOf(session.server());
  std::erase_if(replicas, [&](const ReplicaState& replica) { return !replica.online || !may_know; });
  reply.Array(3);
  reply.Bulk("master");
  reply.Integer(offset);
  reply.Array(replicas.size());
  for (const ReplicaState& replica : replicas) {
    reply.Array(3);
    for (const std::string& part :
         {replica.host, std::to_string(replica.port), std::to_string(replica.offset)})
      reply.Bulk(part);
  }
  return {};
}

Status FailOver(Args args, Session& session, Reply& reply) {
  Replication& replication = ReplicationOf(session);
  session.store().LockAllWithoutReading();
  reply.Ok();
  if (args.size() == 1 && args.Take("ABORT")) {
    if (!replication.fails_over()) return Error("ERR No failover in progress.");
    replication.AbortFailover(session.store());
    return {};
  }
  Failover failover;
  while (!args.empty()) {
    if (!failover.deadline && args.Take("TIMEOUT", 1)) {
      const int64_t millis = TRY(args.Int64());
      if (millis <= 0) return Error("ERR FAILOVER timeout must be greater than 0");
      failover.deadline =
          session.worker().clock().Steady() + std::chrono::milliseconds(std::min<int64_t>(millis, INT32_MAX));
    } else if (!failover.target && args.Take("TO", 2)) {
      failover.target = PrimaryAddress{std::string(args.Next()), TRY(args.Int64())};
    } else if (failover.forced || !(failover.forced = args.Take("FORCE"))) {
      return kSyntaxError;
    }
  }
  if (replication.fails_over()) return Error("ERR FAILOVER already in progress.");
  if (replication.uplink().primary) return Error("ERR FAILOVER is not valid when server is a replica.");
  const std::vector<ReplicaState> replicas = ReplicasOf(session.server());
  if (replicas.empty()) return Error("ERR FAILOVER requires connected replicas.");
  if (failover.forced && (!failover.deadline || !failover.target)) {
    return Error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
  }
  if (failover.target) {
    const auto target = std::find_if(replicas.begin(), replicas.end(), [&](const ReplicaState& replica) {
      return PrimaryAddress{replica.host, replica.port} == failover.target;
    });
    if (target == replicas.end()) return Error("ERR FAILOVER target HOST and PORT is not a replica.");
    if (!target->online) return Error("ERR FAILOVER target replica is not online.");
  }
  replication.BeginFailover(failover);
  return {};
}

// Answers when `satisfied`, after `timeout` unless that is zero, or at once inside EXEC or a script.
void AnswerWhen(Session& session, Reply& reply, io::Duration timeout, std::function<bool()> satisfied,
                std::function<void(Reply&)> answer) {
  Worker& worker = session.worker();
  if (satisfied() || worker.dispatcher().nested()) return answer(reply);
  const io::Duration end =
      timeout == io::Duration::zero() ? io::Duration::max() : worker.clock().Steady() + timeout;
  session.Await([&worker, id = session.id(), end, satisfied = std::move(satisfied),
                 answer = std::move(answer)](Reply& late) {
    if (worker.transaction().store().is_replica()) {
      worker.ReplyWithError(kNoLongerPrimary.text(), late);
    } else if (satisfied() || worker.clock().Steady() >= end || worker.Find(id)->ended()) {
      answer(late);
    }
    return !late.output().empty();
  });
}

// The worker's latest change is no earlier than this connection's, unless that is yet to be committed.
GroupNumber GroupToAwait(Session& session) {
  const Journal& journal = session.store().journal();
  return journal.changed() ? Server::kEveryGroup : journal.last_change_group();
}

// Counts the replicas that have come so far.
auto CounterOf(Session& session, GroupNumber ReplicaState::*reached) {
  return [&server = session.server(), group = GroupToAwait(session), reached]() -> int64_t {
    const std::vector<ReplicaState> replicas = ReplicasOf(server);
    return std::count_if(replicas.begin(), replicas.end(), [&](const ReplicaState& replica) {
      return replica.*reached >= std::max<GroupNumber>(group, 1);
    });
  };
}

Status Wait(Args args, Session& session, Reply& reply) {
  if (ReplicationOf(session).uplink().primary)
    return Error("ERR WAIT cannot be used with replica instances.");
  const int64_t wanted = TRY(args.Int64());
  const io::Duration timeout = TRY(ToTimeout(args[0], session.store()));
  const auto count = CounterOf(session, &ReplicaState::applied);
  AnswerWhen(
      session, reply, timeout, [=] { return count() >= wanted; }, [=](Reply& out) { out.Integer(count()); });
  return {};
}

Status WaitForDisk(Args args, Session& session, Reply& reply) {
  const int64_t local = TRY(args.Int64());
  if (local < 0 || local > 1) return Error("ERR value is out of range, value must between 0 and 1");
  const int64_t wanted = TRY(args.AtLeast(0, Error("ERR value is out of range, must be positive")));
  const io::Duration timeout = TRY(ToTimeout(args[0], session.store()));
  if (ReplicationOf(session).uplink().primary)
    return Error("ERR WAITAOF cannot be used with replica instances.");
  persistence::LogWriter* const log = session.server().engine().log();
  if (local > 0 && log == nullptr)
    return Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
  const auto synced = [log, group = GroupToAwait(session)] {
    return log != nullptr && log->durable() >= group;
  };
  if (local > 0 && !synced()) log->RequestSync(session.store().journal().last_group());
  const auto count = CounterOf(session, &ReplicaState::durable);
  AnswerWhen(
      session, reply, timeout, [=] { return count() >= wanted && (local == 0 || synced()); },
      [=](Reply& out) {
        out.Array(2);
        out.Integer(synced() ? 1 : 0);
        out.Integer(count());
      });
  return {};
}

constexpr Command ReplicaOfNamed(std::string_view name) {
  return {.name = name,
          .arity = 3,
          .flags = kAdmin | kNoScript | kStale | kWide,
          .run = Handler::WholeServer(NeverUndone<ReplicaOf>),
          .syntax = "<host port | NO ONE>",
          .summary = "Follows a Cairn, Redis or Valkey server, or stops following it."};
}

constexpr Command kCommands[] = {
    ReplicaOfNamed("replicaof"),
    ReplicaOfNamed("slaveof"),
    {.name = "role",
     .arity = 1,
     .flags = kNoScript | kLoading | kStale | kFast,
     .categories = category::kAdmin | category::kDangerous,
     .run = Handler::InNamespace(Role),
     .summary = "Says whether the server is a primary or a replica, and of what."},
    {.name = "failover",
     .arity = -1,
     .flags = kAdmin | kNoScript | kStale | kWide,
     .run = Handler::WholeServer(NeverUndone<FailOver>),
     .syntax = "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
     .summary = "Trades roles with a replica, and loses no write."},
    {.name = "wait",
     .arity = 3,
     .flags = kBlocking,
     .categories = category::kConnection,
     .run = Handler::InNamespace(Wait),
     .syntax = "numreplicas timeout",
     .summary = "Waits for replicas to have the connection's writes."},
    {.name = "waitaof",
     .arity = 4,
     .flags = kBlocking,
     .categories = category::kConnection,
     .run = Handler::InNamespace(WaitForDisk),
     .syntax = "numlocal numreplicas timeout",
     .summary = "Waits for the connection's writes to be synced, here and on replicas."},
};

}  // namespace

Family ReplicationCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
