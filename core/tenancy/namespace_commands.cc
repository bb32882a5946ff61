// NS.CREATE and its kin.
#include "core/commands/reply_fields.h"
#include "core/server/setting_values.h"
#include "core/tenancy/namespaces.h"
#include "core/tenancy/users.h"

namespace cairn {
namespace {

using namespace command_flag;

// Far above any real one, and low enough that sums of them cannot overflow.
constexpr int64_t kHighestLimit = int64_t{1} << 60;

Namespaces& NamespacesOf(Session& session) { return session.server().feature<Namespaces>(); }

Result<int64_t> ReadLimit(Args& args, std::string_view option, bool has_unit = false) {
  const std::string_view text = args.Next();
  const int64_t value =
      has_unit ? static_cast<int64_t>(ParseBytes(text).value_or(-1)) : resp::ParseInteger(text).value_or(-1);
  if (value < 0 || value > kHighestLimit)
    return Error::Format("ERR {} must be a whole number, or 0 for no limit", option);
  return value;
}

// Options that are not given keep their values.
Result<Tenant> ReadSettings(Args args, Tenant tenant) {
  Limits& limits = tenant.limits;
  bool has_burst = false;
  while (!args.empty()) {
    if (args.Take("MAXKEYS", 1)) {
      limits.max_keys = TRY(ReadLimit(args, "MAXKEYS"));
    } else if (args.Take("MAXBYTES", 1)) {
      limits.max_bytes = TRY(ReadLimit(args, "MAXBYTES", /*has_unit=*/true));
    } else if (args.Take("RATE", 1)) {
      limits.writes_per_second = TRY(ReadLimit(args, "RATE"));
    } else if (args.Take("BURST", 1)) {
      limits.burst = TRY(ReadLimit(args, "BURST"));
      has_burst = limits.burst > 0;
    } else if (const bool ordered = args.Take("ORDERED"); ordered || args.Take("UNORDERED")) {
      tenant.ordered = ordered;
    } else {
      return kSyntaxError;
    }
  }
  if (limits.writes_per_second == 0) {
    if (has_burst) return Error("ERR BURST needs a RATE");
    limits.burst = 0;
  }
  return tenant;
}

Status Create(Args args, Session& session, Reply& reply) {
  const std::string_view name = args.Next();
  TRY(NamespacesOf(session).Create(session.store(), name, TRY(ReadSettings(args, {}))));
  reply.Ok();
  return {};
}

Status Set(Args args, Session& session, Reply& reply) {
  const std::string_view name = args.Next();
  const Tenant tenant = TRY(ReadSettings(args, TRY(NamespacesOf(session).Find(name))));
  NamespacesOf(session).Define(session.store(), name, tenant);
  reply.Ok();
  return {};
}

Status Drop(Args args, Session& session, Reply& reply) {
  if (args[0] == Namespaces::kDefaultName) return Error("ERR the default namespace cannot be dropped");
  const Tenant tenant = TRY(NamespacesOf(session).Find(args[0]));
  Server& server = session.server();
  auto& users = server.feature<Users>();
  // Left in place, they would come alive in a later namespace of the same name.
  if (TRY(users.accounts().DeleteBoundTo(session.store(), args[0]))) users.Announce(session);
  if (session.space() == tenant.space) users.Enter(session, server.default_namespace());
  session.store().Select(*session.space(), session.db());
  NamespacesOf(session).Drop(session.store(), args[0], tenant);
  reply.Ok();
  return {};
}

Status Use(Args args, Session& session, Reply& reply) {
  session.server().feature<Users>().Enter(session, TRY(NamespacesOf(session).Find(args[0])).space);
  reply.Ok();
  return {};
}

Status List(Args, Session& session, Reply& reply) {
  const std::vector<std::string> names = NamespacesOf(session).Names();
  reply.Array(names.size());
  for (const std::string& name : names) reply.Bulk(name);
  return {};
}

Status Info(Args args, Session& session, Reply& reply) {
  if (args.size() > 1) return WrongArity("ns.info");
  const std::string own = NamespacesOf(session).NameOf(*session.space());
  const std::string_view name = args.empty() ? own : args[0];
  if (session.In(Mode::kConfined) && name != own)
    return Error("NOPERM this user may read only its own namespace");
  const Tenant tenant = TRY(NamespacesOf(session).Find(name));
  session.store().LockAll();
  const Usage usage = tenant.space->usage();
  const Limits& limits = tenant.limits;
  const Namespace::Refusals& refusals = tenant.space->refusals();
  const std::pair<std::string_view, int64_t> fields[] = {
      {"keys", usage.keys},
      {"bytes", usage.bytes},
      {"maxkeys", limits.max_keys},
      {"maxbytes", limits.max_bytes},
      {"rate", limits.writes_per_second},
      {"burst", limits.burst > 0 ? limits.burst : limits.writes_per_second},
      {"ordered", tenant.ordered ? 1 : 0},
      {"refused-keys", refusals.keys},
      {"refused-bytes", refusals.bytes},
      {"refused-rate", refusals.rate},
  };
  reply.Map(1 + std::size(fields));
  WriteField("name", name, reply);
  for (const auto& [field, value] : fields) WriteField(field, value, reply);
  return {};
}

// A transaction stays in one namespace under one quota, so none of these may be part of one.
constexpr CommandFlags kAlone = kNoScript | kNoMulti;

constexpr Command kCommands[] = {
    {.name = "ns.create",
     .arity = -2,
     .flags = kAdmin | kAlone | kWide | kChangesCatalog,
     .run = Handler::WholeServer(Create),
     .syntax = "name [MAXKEYS keys] [MAXBYTES bytes] [RATE writes [BURST writes]] [ORDERED]",
     .summary = "Creates a namespace."},
    {.name = "ns.set",
     .arity = -3,
     .flags = kAdmin | kAlone | kWide | kChangesCatalog,
     .run = Handler::WholeServer(Set),
     .syntax = "name [MAXKEYS keys] [MAXBYTES bytes] [RATE writes] [BURST writes] [ORDERED | UNORDERED]",
     .summary = "Changes a namespace's settings; 0 lifts a limit."},
    {.name = "ns.drop",
     .arity = 2,
     .flags = kAdmin | kAlone | kWide | kChangesCatalog,
     .run = Handler::WholeServer(Drop),
     .syntax = "name",
     .summary = "Deletes a namespace with its data and its users."},
    {.name = "ns.use",
     .arity = 2,
     .flags = kAdmin | kAlone | kFast,
     .run = Handler::WholeServer(Use),
     .syntax = "name",
     .summary = "Moves the connection into a namespace."},
    {.name = "ns.list",
     .arity = 1,
     .flags = kAdmin | kNoScript,
     .run = Handler::WholeServer(List),
     .summary = "Lists the namespaces."},
    {.name = "ns.info",
     .arity = -1,
     .flags = kNoScript | kWide,
     .run = Handler::InNamespace(Info),
     .syntax = "[name]",
     .summary = "Shows a namespace's limits, usage and refusals."},
};

}  // namespace

Family NamespaceCommands() { return {"namespace", 0, kCommands}; }

}  // namespace cairn
