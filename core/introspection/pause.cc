#include "core/introspection/pause.h"

#include <algorithm>

#include "core/introspection/families.h"
#include "core/introspection/timeout.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

bool MayWrite(Session& session, const Request& request) {
  const CommandInfo& command = *request.command;
  if (command.name == "exec") {
    const std::vector<OwnedRequest>& queued = session.queued().requests;
    return std::any_of(queued.begin(), queued.end(),
                       [&](const OwnedRequest& part) { return MayWrite(session, part.request()); });
  }
  if (command.Has(kRunsCommands) && !command.Has(kReadOnly)) {
    const std::vector<Feature*>& features = session.server().features();
    return std::none_of(features.begin(), features.end(),
                        [&](Feature* feature) { return feature->OnlyReads(session, request); });
  }
  return command.Has(kWrite) || command.publishes() || command.name == "pfcount";
}

Status PauseClients(Args args, Session& session, Reply& reply) {
  if (args.size() > 2) return BadSubcommandSyntax("CLIENT", args);
  const bool holds_reads = args.size() == 1 || IsWord(args[1], "ALL");
  if (!holds_reads && !IsWord(args[1], "WRITE")) return Error("ERR CLIENT PAUSE mode must be WRITE or ALL");
  const io::Duration length = TRY(ToTimeout(args[0], session.store()));
  session.server().feature<Pause>().Extend(session.worker().clock().Steady() + length, holds_reads);
  reply.Ok();
  return {};
}

Status UnpauseClients(Args, Session& session, Reply& reply) {
  session.server().feature<Pause>().Lift();
  reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "client|pause",
     .arity = -3,
     .flags = kOperator,
     .run = Handler::WholeServer(PauseClients),
     .syntax = "timeout [WRITE | ALL]",
     .summary = "Holds every client's writes, or all commands, for some milliseconds."},
    {.name = "client|unpause",
     .arity = 2,
     .flags = kOperator,
     .run = Handler::WholeServer(UnpauseClients),
     .summary = "Ends a pause."},
};

}  // namespace

void Pause::Extend(io::Duration until, bool holds_reads) {
  const std::lock_guard lock(mutex_);
  if (until_ && *until_ <= server_.engine().clock().Steady()) LiftLocked();
  if (!until_) server_.AddScreen(1);
  until_ = std::max(until, until_.value_or(until));
  holds_reads_ |= holds_reads;
}

void Pause::Lift() {
  const std::lock_guard lock(mutex_);
  LiftLocked();
}

void Pause::LiftLocked() {
  if (until_) server_.AddScreen(-1);
  until_.reset();
  holds_reads_ = false;
}

bool Pause::Holds(Session& session, const Request& request, CommandFlags) {
  const std::lock_guard lock(mutex_);
  if (until_ && *until_ <= session.worker().clock().Steady()) LiftLocked();
  return session.activity.paused = until_ && (holds_reads_ || MayWrite(session, request));
}

Family PauseCommands() { return {"connection", category::kConnection, kCommands}; }

}  // namespace cairn
