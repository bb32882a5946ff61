// Saving and stopping.
#include "core/migration/dump_file.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

DumpFile& DumpFileOf(Session& session) { return session.server().feature<DumpFile>(); }

Status Shutdown(Args args, Session& session, Reply&) {
  bool saves = false;
  bool skips = false;
  while (!args.empty()) {
    if (args.Take("ABORT"))
      return args.empty() && !saves && !skips ? Error("ERR No shutdown in progress.") : kSyntaxError;
    if (args.Take("SAVE")) {
      saves = true;
    } else if (args.Take("NOSAVE")) {
      skips = true;
    } else if (!args.Take("NOW") && !args.Take("FORCE")) {
      return kSyntaxError;
    }
  }
  if (saves && skips) return kSyntaxError;
  if (saves || skips) DumpFileOf(session).set_saves_at_stop(saves);
  session.server().host().RequestStop();
  // Clients take the closing of the connection to mean that the server has stopped.
  session.Await([](Reply&) { return false; });
  return {};
}

Status Save(Args, Session& session, Reply&) {
  DumpFile& file = DumpFileOf(session);
  session.Await([&file, ticket = file.Request()](Reply& reply) {
    const std::optional<absl::Status> outcome = file.Outcome(ticket);
    if (!outcome) return false;
    outcome->ok() ? reply.Ok()
                  : reply.Error(fmt::format("{} {}", absl::IsResourceExhausted(*outcome) ? "DISKFULL" : "ERR",
                                            std::string(outcome->message())));
    return true;
  });
  return {};
}

Status BackgroundSave(Args args, Session& session, Reply& reply) {
  args.Take("SCHEDULE");
  if (!args.empty()) return kSyntaxError;
  if (DumpFileOf(session).busy()) return Error("ERR Background save already in progress");
  DumpFileOf(session).Request();
  reply.Simple(session.worker().dispatcher().nested() ? "Background saving scheduled"
                                                      : "Background saving started");
  return {};
}

Status RewriteLog(Args, Session& session, Reply& reply) {
  Checkpointer* const checkpointer = session.server().engine().checkpointer();
  if (checkpointer == nullptr)
    return Error("ERR this server keeps no log: it was started with save \"\" and without appendonly yes");
  checkpointer->Request();
  reply.Simple(session.worker().dispatcher().nested() ? "Background append only file rewriting scheduled"
                                                      : "Background append only file rewriting started");
  return {};
}

Status LastSave(Args, Session& session, Reply& reply) {
  reply.Integer(DumpFileOf(session).last_save_seconds());
  return {};
}

constexpr Command kCommands[] = {
    {.name = "shutdown",
     .arity = -1,
     .flags = kOperator | kNoMulti | kAllowBusy,
     .run = Handler::WholeServer(Shutdown),
     .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Syncs the log and stops the server."},
    {.name = "save",
     .arity = 1,
     .flags = kAdmin | kNoScript | kNoMulti,
     .run = Handler::WholeServer(Save),
     .summary =
         "Takes a checkpoint, writes dump.rdb and waits for both. Other clients are served meanwhile."},
    {.name = "bgsave",
     .arity = -1,
     .flags = kAdmin | kNoScript,
     .run = Handler::WholeServer(BackgroundSave),
     .syntax = "[SCHEDULE]",
     .summary = "Starts the same."},
    {.name = "bgrewriteaof",
     .arity = 1,
     .flags = kAdmin | kNoScript,
     .run = Handler::WholeServer(RewriteLog),
     .summary = "Starts a checkpoint."},
    {.name = "lastsave",
     .arity = 1,
     .flags = kLoading | kStale | kFast,
     .categories = category::kAdmin | category::kDangerous,
     .run = Handler::InNamespace(LastSave),
     .summary = "Gives the time when dump.rdb was last written, or else that of the start."},
};

}  // namespace

Family SaveCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
