// CLIENT: a connection's own labels and switches.
#include "core/introspection/families.h"
#include "core/server/server_commands.h"
#include "core/server/session.h"

namespace cairn {
namespace {

using namespace command_flag;

Status Id(Args, Session& session, Reply& reply) {
  reply.Integer(static_cast<int64_t>(session.id()));
  return {};
}

Status GetName(Args, Session& session, Reply& reply) {
  const std::string name = session.client().labels.Get().name;
  name.empty() ? reply.Null() : reply.Bulk(name);
  return {};
}

Status SetName(Args args, Session& session, Reply& reply) {
  TRY(CheckClientName(args[0]));
  session.client().labels.Update([&](ClientLabels& labels) { labels.name = args[0]; });
  reply.Ok();
  return {};
}

Status SetInfo(Args args, Session& session, Reply& reply) {
  const bool is_name = IsWord(args[0], "LIB-NAME");
  if (!is_name && !IsWord(args[0], "LIB-VER")) return Error::Format("ERR Unrecognized option '{}'", args[0]);
  if (!CheckClientName(args[1]).ok()) {
    return Error::Format("ERR {} cannot contain spaces, newlines or special characters.", args[0]);
  }
  session.client().labels.Update(
      [&](ClientLabels& labels) { (is_name ? labels.library_name : labels.library_version) = args[1]; });
  reply.Ok();
  return {};
}

template <Mode kMode>
Status Switch(Args args, Session& session, Reply& reply) {
  if (!IsWord(args[0], "ON") && !IsWord(args[0], "OFF")) return kSyntaxError;
  session.Set(kMode, IsWord(args[0], "ON"));
  reply.Ok();
  return {};
}

Status SwitchReplies(Args args, Session& session, Reply& reply) {
  const bool on = IsWord(args[0], "ON");
  const bool skips = IsWord(args[0], "SKIP");
  if (!on && !skips && !IsWord(args[0], "OFF")) return kSyntaxError;
  if (!skips) session.Set(Mode::kMuted, !on);
  session.Set(Mode::kSkipsReply, skips && !session.In(Mode::kMuted));
  if (on) reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "client|id",
     .arity = 2,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(Id),
     .summary = "Gives the connection's id."},
    {.name = "client|getname",
     .arity = 2,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(GetName),
     .summary = "Gives the connection's name."},
    {.name = "client|setname",
     .arity = 3,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(SetName),
     .syntax = "connection-name",
     .summary = "Names the connection."},
    {.name = "client|setinfo",
     .arity = 4,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(SetInfo),
     .syntax = "<LIB-NAME libname | LIB-VER libver>",
     .summary = "Says which library the connection uses."},
    {.name = "client|reply",
     .arity = 3,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(SwitchReplies),
     .syntax = "<ON | OFF | SKIP>",
     .summary = "Turns replies on or off, or skips the next."},
    {.name = "client|no-touch",
     .arity = 3,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(Switch<Mode::kNoTouch>),
     .syntax = "<ON | OFF>",
     .summary = "Keeps the connection's commands from marking keys as used."},
    {.name = "client|no-evict",
     .arity = 3,
     .flags = kOperator,
     .run = Handler::InNamespace(Switch<Mode::kNoEvict>),
     .syntax = "<ON | OFF>",
     .summary = "Sets a flag that CLIENT LIST shows. Cairn evicts no client."},
};

}  // namespace

Family ClientCommands() { return {"connection", category::kConnection, kCommands}; }

}  // namespace cairn
