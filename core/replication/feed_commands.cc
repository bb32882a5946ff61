// What replicas, redis-cli --rdb and cairn-admin say to a server.
#include "core/replication/replication.h"
#include "core/tenancy/namespaces.h"

namespace cairn {
namespace {

using namespace command_flag;

constexpr Error kOnlyCairn("ERR only Cairn can be a replica of Cairn; to move to Redis, use redis-cli --rdb");
constexpr Error kNoLog(
    "ERR this server keeps no log: it was started with save \"\" and without appendonly yes");
constexpr Error kBadPosition("ERR that is not a position in the log");

// What the connection has said before it asks for data.
struct Greeting final : Session::State {
  std::string host;
  int64_t port = 0;
  bool is_cairn = false;
  bool only_functions = false;
};

Downlinks& DownlinksOf(Session& session) { return session.server().feature<Downlinks>(); }

// ACK offset GROUPS applied durable. It has no reply.
Status Acknowledge(Args args, Session& session) {
  const auto number = [&](size_t index) {
    return static_cast<uint64_t>(index < args.size() ? resp::ParseInteger(args[index]).value_or(0) : 0);
  };
  DownlinksOf(session).Acknowledge(session,
                                   {.offset = number(0), .applied = number(2), .durable = number(3)});
  return {};
}

Status Greet(Args args, Session& session, Reply& reply) {
  if (args.size() % 2 != 0 && !IsWord(args[0], "ACK")) return kSyntaxError;
  auto& greeting = session.state<Greeting>();
  while (!args.empty()) {
    if (args.Take("ACK")) return Acknowledge(args, session);
    const std::string_view option = args.Next();
    const std::string_view value = args.Next();
    if (IsWord(option, "LISTENING-PORT")) {
      greeting.port = TRY(ToInt64(value));
    } else if (IsWord(option, "IP-ADDRESS")) {
      if (!IsHostName(value)) return Error("ERR that is not a host's name or address");
      greeting.host = value;
    } else if (IsWord(option, "CAIRN-FORMAT")) {
      greeting.is_cairn = resp::ParseInteger(value) == persistence::kFormatVersion;
      if (!greeting.is_cairn) return Error("ERR this server has another format");
    } else if (IsWord(option, "RDB-FILTER-ONLY")) {
      greeting.only_functions = IsWord(value, "FUNCTIONS");
      if (!greeting.only_functions) return Error::Format("ERR Unsupported rdb-filter-only option: {}", value);
    } else if (!IsWord(option, "CAPA") && !IsWord(option, "RDB-ONLY") && !IsWord(option, "VERSION")) {
      return Error::Format("ERR Unrecognized REPLCONF option: {}", option);
    }
  }
  reply.Ok();
  return {};
}

Status CheckReady(Session& session) {
  if (session.In(Mode::kReplica)) return Error("ERR this connection is being sent data already");
  return {};
}

Status Follow(Args args, Session& session, Reply& reply) {
  const Greeting& greeting = session.state<Greeting>();
  TRY(CheckReady(session));
  if (!greeting.is_cairn) return kOnlyCairn;
  persistence::LogWriter* const log = session.server().engine().log();
  if (log == nullptr) return kNoLog;
  const std::optional<LogPoint> position = ParsePosition(args[0]);
  if (!position) return kBadPosition;
  auto& replication = session.server().feature<Replication>();
  if (args.size() > 2 && IsWord(args[2], "FAILOVER")) {
    session.store().LockAll();
    if (!replication.uplink().primary) return Error("ERR PSYNC FAILOVER can't be sent to a master.");
    replication.BecomePrimary(session.store());
  }
  if (replication.fails_over()) return Error("NOMASTERLINK Can't SYNC while failing over");
  if (const UplinkState link = replication.uplink(); link.primary && link.phase != UplinkState::Phase::kUp) {
    return Error("NOMASTERLINK Can't SYNC while not connected with my master");
  }
  // The answer tells of no data, and must not wait for the replica that it is for. But the replies
  // to commands that were pipelined before it share its wait, and need theirs.
  if (reply.output().empty()) session.store().journal().TakeNeededGroup();
  reply.Simple("CAIRN");
  DownlinksOf(session).StartReplica(session, *position,
                                    {greeting.host.empty() ? session.client().peer.host() : greeting.host,
                                     greeting.port, std::string(args[1])});
  return {};
}

Status SendRdb(Args, Session& session, Reply&) {
  const Greeting& greeting = session.state<Greeting>();
  TRY(CheckReady(session));
  if (greeting.port != 0) return kOnlyCairn;
  DownlinksOf(session).StartExport(session, {.options = {session.space()->id(), greeting.only_functions}});
  return {};
}

Status Export(Args args, Session& session, Reply& reply) {
  TRY(CheckReady(session));
  const Tenant tenant = TRY(session.server().feature<Namespaces>().Find(args[0]));
  reply.Ok();
  DownlinksOf(session).StartExport(session, {.options = {tenant.space->id()}, .in_frames = true});
  return {};
}

Status Backup(Args args, Session& session, Reply& reply) {
  TRY(CheckReady(session));
  if (session.server().engine().log() == nullptr) return kNoLog;
  const std::optional<LogPoint> position = ParsePosition(args[0]);
  if (!position) return kBadPosition;
  reply.Ok();
  DownlinksOf(session).StartBackup(session, *position);
  return {};
}

constexpr CommandFlags kTakesConnection = kAdmin | kNoScript | kNoMulti;

constexpr Command kCommands[] = {
    {.name = "replconf",
     .arity = -1,
     .flags = kOperator | kAllowBusy | kNoMulti | kSkipMonitor,
     .run = Handler::WholeServer(Greet),
     .syntax = "[option value [option value ...]]",
     .summary = "For a replica: says what it is, and how far it has come."},
    {.name = "psync",
     .arity = -3,
     .flags = kTakesConnection | kWide,
     .run = Handler::WholeServer(Follow),
     .syntax = "position store [FAILOVER]",
     .summary = "For a Cairn replica: asks for the log from its position on."},
    {.name = "sync",
     .arity = 1,
     .flags = kTakesConnection,
     .run = Handler::WholeServer(SendRdb),
     .summary = "For redis-cli --rdb: sends the connection's namespace as an RDB file."},
    {.name = "cairn.export",
     .arity = 2,
     .flags = kTakesConnection,
     .run = Handler::WholeServer(Export),
     .syntax = "namespace",
     .summary = "For cairn-admin: sends a namespace as an RDB file."},
    {.name = "cairn.backup",
     .arity = 2,
     .flags = kTakesConnection,
     .run = Handler::WholeServer(Backup),
     .syntax = "position",
     .summary = "For cairn-admin: sends all that has changed since a position."},
};

}  // namespace

Family FeedCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
