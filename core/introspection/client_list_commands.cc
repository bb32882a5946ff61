// CLIENT: listing, closing and unblocking connections.
#include <fmt/core.h>

#include <atomic>
#include <set>

#include "core/introspection/families.h"
#include "core/introspection/visible_clients.h"
#include "core/server/connection.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

enum class ClientType : uint8_t { kNormal, kSubscriber, kReplica, kMaster };

Result<ClientType> ToClientType(std::string_view name) {
  if (IsWord(name, "NORMAL")) return ClientType::kNormal;
  if (IsWord(name, "PUBSUB")) return ClientType::kSubscriber;
  if (IsWord(name, "REPLICA") || IsWord(name, "SLAVE")) return ClientType::kReplica;
  if (IsWord(name, "MASTER")) return ClientType::kMaster;
  return Error::Format("ERR Unknown client type '{}'", name);
}

ClientType TypeOf(const ClientView& view) {
  if (view.In(Mode::kReplica)) return ClientType::kReplica;
  return view.In(Mode::kSubscribed) ? ClientType::kSubscriber : ClientType::kNormal;
}

int64_t SecondsSince(int64_t millis, const Session& session) {
  return std::max<int64_t>(session.store().now() - millis, 0) / 1000;
}

std::string FlagsOf(const ClientView& view, const ClientLabels& labels) {
  const std::pair<bool, char> flags[] = {{view.In(Mode::kMonitor), 'O'},
                                         {view.In(Mode::kReplica), 'S'},
                                         {view.In(Mode::kSubscribed), 'P'},
                                         {view.In(Mode::kInMulti), 'x'},
                                         {view.activity.blocked || view.activity.paused, 'b'},
                                         {view.In(Mode::kTracking), 't'},
                                         {labels.tracks_prefixes, 'B'},
                                         {view.client->peer.kind == io::Endpoint::Kind::kUnix, 'U'},
                                         {view.In(Mode::kNoEvict), 'e'},
                                         {view.In(Mode::kNoTouch), 'T'}};
  std::string letters;
  for (const auto& [is_set, letter] : flags) {
    if (is_set) letters += letter;
  }
  return letters.empty() ? "N" : letters;
}

// A connection has no fixed buffers, so Redis's fields for those are zero. Clients that parse this
// line expect them.
std::string Describe(const ClientView& view, const Session& session) {
  const Client& client = *view.client;
  const ClientActivity& activity = view.activity;
  const ClientLabels labels = client.labels.Get();
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} multi={} "
      "watch={} qbuf={} qbuf-free=0 argv-mem=0 multi-mem={} rbs=0 rbp=0 obl=0 oll={} omem={} tot-mem={} "
      "events={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={} io-thread={} tot-net-in={} "
      "tot-net-out={} tot-cmds={}\n",
      client.id, client.peer.text, client.local.text, client.descriptor, labels.name,
      SecondsSince(client.connected_millis, session), SecondsSince(activity.last_active_millis, session),
      FlagsOf(view, labels), activity.db, labels.channels, labels.patterns, labels.shard_channels,
      activity.queued_commands, activity.watched_keys, activity.input_bytes, activity.queued_bytes,
      activity.output_chunks, activity.output_bytes,
      sizeof(Connection) + sizeof(Client) + activity.input_bytes + activity.queued_bytes +
          activity.output_bytes,
      activity.output_bytes > 0 ? "rw" : "r",
      activity.last_command != nullptr ? activity.last_command->name : "NULL", labels.user, labels.redirect,
      static_cast<int>(activity.protocol), labels.library_name, labels.library_version, client.worker,
      activity.received_bytes, activity.sent_bytes, activity.commands);
}

// The dispatcher notes a command only after it has run.
void NoteRunning(Session& session, std::string_view command) {
  session.activity.last_command = session.server().commands().FindByFullName(command);
}

Status Info(Args, Session& session, Reply& reply) {
  NoteRunning(session, "client|info");
  session.PublishActivity();
  const std::shared_ptr<Client> client = session.server().clients().Find(session.id());
  reply.Verbatim(client ? Describe({client, session.activity}, session) : "");
  return {};
}

Status List(Args args, Session& session, Reply& reply) {
  std::optional<ClientType> type;
  std::set<ClientId> ids;
  if (args.size() == 2 && args.Take("TYPE")) {
    type = TRY(ToClientType(args.Next()));
  } else if (args.Take("ID", 1)) {
    while (!args.empty()) ids.insert(TRY(args.Int64(Error("ERR Invalid client ID"))));
  }
  if (!args.empty()) return kSyntaxError;
  NoteRunning(session, "client|list");
  std::string text;
  for (const ClientView& view : VisibleClients(session)) {
    if ((!type || type == TypeOf(view)) && (ids.empty() || ids.contains(view.client->id)))
      text += Describe(view, session);
  }
  reply.Verbatim(text);
  return {};
}

struct KillFilter {
  std::optional<ClientId> id;
  std::optional<ClientType> type;
  std::optional<std::string_view> peer;
  std::optional<std::string_view> local;
  std::optional<std::string_view> user;
  int64_t least_age = 0;
  bool spares_self = false;

  bool Matches(const ClientView& view, const Session& session) const {
    const Client& client = *view.client;
    return (!id || id == client.id) && (!type || type == TypeOf(view)) &&
           (!peer || peer == client.peer.text) && (!local || local == client.local.text) &&
           (!user || user == client.labels.Get().user) &&
           SecondsSince(client.connected_millis, session) >= least_age &&
           !(spares_self && client.id == session.id());
  }
};

Result<KillFilter> ParseKillFilter(Args args, const Session& session) {
  if (args.size() == 1) return KillFilter{.peer = args[0]};
  KillFilter filter{.spares_self = true};
  while (!args.empty()) {
    if (args.Take("ID", 1)) {
      filter.id = TRY(args.AtLeast(1, Error("ERR client-id should be greater than 0")));
    } else if (args.Take("MAXAGE", 1)) {
      filter.least_age = TRY(args.Int64(Error("ERR maxage is not an integer or out of range")));
      if (filter.least_age <= 0) return Error("ERR maxage should be greater than 0");
    } else if (args.Take("TYPE", 1)) {
      filter.type = TRY(ToClientType(args.Next()));
    } else if (args.Take("ADDR", 1)) {
      filter.peer = args.Next();
    } else if (args.Take("LADDR", 1)) {
      filter.local = args.Next();
    } else if (args.Take("USER", 1)) {
      filter.user = args.Next();
      // A tenant may not learn which users there are.
      if (!session.In(Mode::kConfined) && !session.server().authenticator().HasUser(*filter.user)) {
        return Error::Format("ERR No such user '{}'", *filter.user);
      }
    } else if (args.Take("SKIPME", 1)) {
      filter.spares_self = args.Take("YES");
      if (!filter.spares_self && !args.Take("NO")) return kSyntaxError;
    } else {
      return kSyntaxError;
    }
  }
  return filter;
}

Status Kill(Args args, Session& session, Reply& reply) {
  const KillFilter filter = TRY(ParseKillFilter(args, session));
  Server& server = session.server();
  int64_t killed = 0;
  for (const ClientView& view : VisibleClients(session)) {
    if (!filter.Matches(view, session)) continue;
    ++killed;
    if (view.client->id == session.id()) {
      session.CloseAfterReply();
      continue;
    }
    // It leaves the list now, though its worker closes it a little later.
    server.clients().Remove(view.client->id);
    server.PostTo(view.client->worker, view.client->id, [](Connection& connection) { connection.Close(); });
  }
  if (args.size() == 1 && killed == 0) return Error("ERR No such client");
  args.size() == 1 ? reply.Ok() : reply.Integer(killed);
  return {};
}

Status Unblock(Args args, Session& session, Reply& reply) {
  if (args.size() > 2) return BadSubcommandSyntax("CLIENT", args);
  std::optional<std::string_view> error;
  if (args.size() == 2 && !IsWord(args[1], "TIMEOUT")) {
    if (!IsWord(args[1], "ERROR")) return Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
    error = "UNBLOCKED client unblocked via CLIENT UNBLOCK";
  }
  const std::shared_ptr<Client> client = session.server().clients().Find(TRY(args.Int64()));
  const ClientView view{client, client ? client->activity.Get() : ClientActivity()};
  if (!view.activity.blocked || !MaySee(session, view)) {
    reply.Integer(0);
    return {};
  }
  // Only its own worker can tell whether it is still blocked.
  Worker& owner = session.server().worker(client->worker);
  const auto answer = std::make_shared<std::atomic<int>>(-1);
  owner.loop().Post([&owner, id = client->id, error, answer] {
    Connection* const connection = owner.Find(id);
    *answer = connection != nullptr && connection->Unblock(error) ? 1 : 0;
  });
  if (session.worker().dispatcher().nested()) {
    reply.Integer(1);
    return {};
  }
  session.Await([answer](Reply& late) {
    if (*answer < 0) return false;
    late.Integer(*answer);
    return true;
  });
  return {};
}

constexpr Command kCommands[] = {
    {.name = "client|info",
     .arity = 2,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(Info),
     .summary = "Describes the connection."},
    {.name = "client|list",
     .arity = -2,
     .flags = kOperator,
     .run = Handler::InNamespace(List),
     .syntax = "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID client-id [client-id ...]]",
     .summary = "Describes the connections."},
    {.name = "client|kill",
     .arity = -3,
     .flags = kOperator,
     .run = Handler::InNamespace(Kill),
     .syntax = "[ip:port] [ID client-id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] [ADDR "
               "ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]",
     .summary = "Closes the connections that match."},
    {.name = "client|unblock",
     .arity = -3,
     .flags = kOperator,
     .run = Handler::InNamespace(Unblock),
     .syntax = "client-id [TIMEOUT | ERROR]",
     .summary = "Ends another connection's blocked command."},
};

}  // namespace

Family ClientListCommands() { return {"connection", category::kConnection, kCommands}; }

}  // namespace cairn
