// MULTI, EXEC, DISCARD, WATCH and IFVERSION. The dispatcher does the queueing, and locks for all that EXEC
// will run.
#include "core/commands/database.h"
#include "core/server/server_commands.h"
#include "core/server/worker.h"
#include "core/types/version.h"

namespace cairn {
namespace {

using namespace command_flag;

Status Multi(Args, Session& session, Reply& reply) {
  if (session.In(Mode::kInMulti)) return Error("ERR MULTI calls can not be nested");
  session.Set(Mode::kInMulti, true);
  session.queued().db = session.db();
  reply.Ok();
  return {};
}

// By the time that it runs, EXEC has checked it.
Status IfVersion(Args, Session& session, Reply& reply) {
  if (!session.In(Mode::kInMulti)) return Error("ERR IFVERSION without MULTI");
  reply.Ok();
  return {};
}

// Each guard is about the database that its place in the transaction has selected.
Status CheckGuards(Session& session) {
  Database db = session.db();
  for (const OwnedRequest& queued : session.queued().requests) {
    const Request& request = queued.request();
    if (request.command->name == "select") {
      if (const Result<Database> selected = ToDatabase(request.argv[1]); selected.ok()) db = *selected;
    } else if (request.command->run.on_session() == IfVersion) {
      const int64_t wanted =
          TRY(ToInt64(request.argv[2], Error("EXECABORT IFVERSION takes a version that is an integer")));
      const int64_t version = VersionOf(session.store().OpenIn(db, request.argv[1]));
      if (version != wanted) {
        return Error::Format("CONFLICT the key {} has version {}, not {}", resp::Quote(request.argv[1]),
                             version, wanted);
      }
    }
  }
  return {};
}

Status Exec(Args, Session& session, Reply& reply) {
  if (!session.In(Mode::kInMulti)) return Error("ERR EXEC without MULTI");
  if (session.queued().spoiled) return Error("EXECABORT Transaction discarded because of previous errors.");
  if (session.watches().Broken(session.store().now())) {
    reply.NullArray();
    return {};
  }
  TRY(CheckGuards(session));
  const auto is_script = [](const OwnedRequest& queued) {
    return queued.request().command->Has(kRunsCommands);
  };
  // So that a tenant's script can be stopped even after the transaction has written.
  if (session.In(Mode::kConfined) &&
      std::any_of(session.queued().requests.begin(), session.queued().requests.end(), is_script)) {
    session.store().undo().Enable();
  }
  reply.Array(session.queued().requests.size());
  for (const OwnedRequest& queued : session.queued().requests) {
    TRY(session.worker().dispatcher().RunNested(session, queued.request(), Origin::kMulti, reply));
  }
  return {};
}

Status Discard(Args, Session& session, Reply& reply) {
  if (!session.In(Mode::kInMulti)) return Error("ERR DISCARD without MULTI");
  session.EndMulti();
  reply.Ok();
  return {};
}

Status WatchKeys(Args args, Session& session, Reply& reply) {
  if (session.In(Mode::kInMulti)) return Error("ERR WATCH inside MULTI is not allowed");
  Transaction& store = session.store();
  for (const std::string_view name : args.rest()) {
    const Key key = store.Locate(session.space()->KeyspaceIdOf(session.db()), store.Hash(name));
    if (key.deadline() < store.now()) {
      // Its deletion is told first, or it would break the new watch.
      store.Peek(name);
      CHECK(store.Commit().ok());
      session.worker().blocking().TellNews(&session);
      store.Select(*session.space(), session.db());
    }
    session.watches().Add(store.store().interests(),
                          {key.keyspace_id(), std::string(name), key.hashed_name().hash}, key.deadline());
  }
  reply.Ok();
  return {};
}

Status Unwatch(Args, Session& session, Reply& reply) {
  session.watches().Clear(session.store().store().interests());
  reply.Ok();
  return {};
}

constexpr CommandFlags kControl = kNoScript | kLoading | kStale | kFast | kAllowBusy;

constexpr Command kCommands[] = {
    {.name = "multi",
     .arity = 1,
     .flags = kControl | kNotQueued,
     .run = Handler::InNamespace(Multi),
     .summary = "Starts queueing commands."},
    {.name = "exec",
     .arity = 1,
     .flags = kNoScript | kLoading | kStale | kSkipSlowlog | kNotQueued | kRunsCommands,
     .run = Handler::InNamespace(Exec),
     .summary = "Runs the queued commands as one transaction."},
    {.name = "discard",
     .arity = 1,
     .flags = kControl | kNotQueued,
     .run = Handler::InNamespace(Discard),
     .summary = "Drops the queued commands."},
    {.name = "watch",
     .arity = -2,
     .flags = (kControl & ~kLoading) | kNotQueued | kNameOnly,
     .keys = {Keys::Range(1, -1, 1, key_flag::kRO)},
     .run = Handler::InNamespace(WatchKeys),
     .syntax = "key [key ...]",
     .summary = "Makes the next EXEC fail if any of these keys changes."},
    {.name = "ifversion",
     .arity = 3,
     .flags = kNoScript | kFast | kNameOnly,
     .keys = {Keys::At(1, key_flag::kRO)},
     .run = Handler::InNamespace(IfVersion),
     .syntax = "key version",
     .summary = "Inside MULTI: makes EXEC fail with CONFLICT unless the key has this version."},
    {.name = "unwatch",
     .arity = 1,
     .flags = kControl,
     .run = Handler::InNamespace(Unwatch),
     .summary = "Forgets the watched keys."},
};

}  // namespace

Family MultiCommands() { return {"transactions", category::kTransaction, kCommands}; }

}  // namespace cairn
