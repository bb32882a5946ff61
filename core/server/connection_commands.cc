// The commands with which a client greets the server and sets up its connection.
#include "core/commands/database.h"
#include "core/server/server.h"
#include "core/server/server_commands.h"
#include "core/server/session.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

Status Ping(Args args, Session& session, Reply& reply) {
  if (args.size() > 1) return WrongArity("ping");
  if (session.In(Mode::kSubscribed) && !reply.resp3()) {
    reply.Array(2);
    reply.Bulk("pong");
    reply.Bulk(args.empty() ? "" : args[0]);
  } else {
    args.empty() ? reply.Raw("+PONG\r\n") : reply.Bulk(args[0]);
  }
  return {};
}

Status Echo(Args args, Transaction&, Reply& reply) {
  reply.Bulk(args[0]);
  return {};
}

Status Select(Args args, Session& session, Reply& reply) {
  session.Select(session.space(), TRY(ToDatabase(args[0])));
  reply.Ok();
  return {};
}

Status Auth(Args args, Session& session, Reply& reply) {
  if (args.size() > 2) return kSyntaxError;
  Authenticator& authenticator = session.server().authenticator();
  if (args.size() == 1 && authenticator.IsOpen()) {
    return Error(
        "ERR AUTH <password> called without any password configured for the default user. Are you sure your "
        "configuration is correct?");
  }
  TRY(authenticator.Authenticate(session, args.size() == 2 ? args[0] : "default", args.rest().back()));
  reply.Ok();
  return {};
}

Status Hello(Args args, Session& session, Reply& reply) {
  int64_t version = static_cast<int64_t>(session.protocol());
  if (!args.empty())
    version = TRY(args.Int64(Error("ERR Protocol version is not an integer or out of range")));
  if (version != 2 && version != 3) return Error("NOPROTO unsupported protocol version");
  std::span<const std::string_view> credentials;
  std::optional<std::string_view> name;
  while (!args.empty()) {
    if (args.Take("AUTH", 2)) {
      credentials = args.Next(2);
    } else if (args.Take("SETNAME", 1)) {
      TRY(CheckClientName(*(name = args.Next())));
    } else {
      return Error::Format("ERR Syntax error in HELLO option '{}'", args[0]);
    }
  }
  if (!credentials.empty())
    TRY(session.server().authenticator().Authenticate(session, credentials[0], credentials[1]));
  if (session.In(Mode::kUnauthenticated)) {
    return Error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH "
        "<user> <pass> option can be used to authenticate the client and select the RESP protocol version at "
        "the "
        "same time");
  }
  if (name) session.client().labels.Update([&](ClientLabels& labels) { labels.name = *name; });
  session.set_protocol(static_cast<resp::Protocol>(version));
  reply.set_protocol(session.protocol());

  reply.Map(7);
  for (const std::string_view word :
       {std::string_view("server"), {"redis"}, {"version"}, kRedisVersion, {"proto"}}) {
    reply.Bulk(word);
  }
  reply.Integer(version);
  reply.Bulk("id");
  reply.Integer(static_cast<int64_t>(session.id()));
  for (const std::string_view word :
       {"mode", session.worker().config().cluster_mode == ClusterMode::kOff ? "standalone" : "cluster",
        "role", session.worker().config().replication.primary ? "replica" : "master", "modules"})
    reply.Bulk(word);
  reply.Array(0);
  return {};
}

Status Reset(Args, Session& session, Reply& reply) {
  session.End();
  session.client().labels.Update([](ClientLabels& labels) { labels.name.clear(); });
  session.Begin();
  reply.set_protocol(session.protocol());
  reply.Simple("RESET");
  return {};
}

Status Quit(Args, Session& session, Reply& reply) {
  session.CloseAfterReply();
  reply.Ok();
  return {};
}

constexpr CommandFlags kGreeting = kNoScript | kLoading | kStale | kFast | kNoAuth | kAllowBusy;

constexpr Command kCommands[] = {
    {.name = "ping",
     .arity = -1,
     .flags = kFast | kWhileSubscribed,
     .run = Handler::InNamespace(Ping),
     .syntax = "[message]",
     .summary = "Answers PONG, or the message."},
    {.name = "echo",
     .arity = 2,
     .flags = kLoading | kStale | kFast,
     .run = Echo,
     .syntax = "message",
     .summary = "Answers with the message."},
    {.name = "select",
     .arity = 2,
     .flags = kLoading | kStale | kFast,
     .run = Handler::InNamespace(Select),
     .syntax = "index",
     .summary = "Changes the connection's database."},
    {.name = "auth",
     .arity = -2,
     .flags = kGreeting,
     .run = Handler::InNamespace(Auth),
     .syntax = "[username] password",
     .summary = "Signs the connection in."},
    {.name = "hello",
     .arity = -1,
     .flags = kGreeting,
     .run = Handler::InNamespace(Hello),
     .syntax = "[protover [AUTH username password] [SETNAME clientname]]",
     .summary = "Chooses the protocol and describes the server."},
    {.name = "reset",
     .arity = 1,
     .flags = kGreeting | kNotQueued | kWhileSubscribed,
     .run = Handler::InNamespace(Reset),
     .summary = "Makes the connection as new."},
    {.name = "quit",
     .arity = -1,
     .flags = kGreeting | kNotQueued | kWhileSubscribed,
     .run = Handler::InNamespace(Quit),
     .summary = "Closes the connection."},
};

}  // namespace

Status CheckClientName(std::string_view name) {
  if (std::all_of(name.begin(), name.end(), [](char byte) { return byte > ' ' && byte <= '~'; })) return {};
  return Error("ERR Client names cannot contain spaces, newlines or special characters.");
}

Family ConnectionCommands() { return {"connection", category::kConnection, kCommands}; }

}  // namespace cairn
