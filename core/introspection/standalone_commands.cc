// ROLE, WAIT and WAITAOF for a master without replicas, and what a server with no cluster, no modules
// and no debugger answers.
#include <fmt/core.h>

#include "core/introspection/families.h"
#include "core/introspection/timeout.h"
#include "core/server/connection.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

Status Role(Args, Session&, Reply& reply) {
  reply.Array(3);
  reply.Bulk("master");
  reply.Integer(0);
  reply.Array(0);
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
    if (!satisfied() && worker.clock().Steady() < end && !worker.Find(id)->ended()) return false;
    answer(late);
    return true;
  });
}

Status Wait(Args args, Session& session, Reply& reply) {
  const int64_t replicas = TRY(args.Int64());
  const io::Duration timeout = TRY(ToTimeout(args[0], session.store()));
  AnswerWhen(
      session, reply, timeout, [replicas] { return replicas <= 0; }, [](Reply& out) { out.Integer(0); });
  return {};
}

Status WaitForDisk(Args args, Session& session, Reply& reply) {
  const int64_t local = TRY(args.Int64());
  if (local < 0 || local > 1) return Error("ERR value is out of range, value must between 0 and 1");
  const int64_t replicas = TRY(args.AtLeast(0, Error("ERR value is out of range, must be positive")));
  const io::Duration timeout = TRY(ToTimeout(args[0], session.store()));
  persistence::LogWriter* const log = session.server().engine().log();
  if (local > 0 && log == nullptr)
    return Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
  // The worker's latest change is no earlier than this connection's, unless that is yet to be committed.
  const GroupNumber group = session.store().journal().last_group();
  const bool uncommitted = session.store().journal().changed();
  const auto synced = [=] { return log != nullptr && !uncommitted && log->durable() >= group; };
  if (local > 0 && !synced()) log->RequestSync(group);
  AnswerWhen(
      session, reply, timeout, [=] { return replicas == 0 && (local == 0 || synced()); },
      [synced](Reply& out) {
        out.Array(2);
        out.Integer(synced() ? 1 : 0);
        out.Integer(0);
      });
  return {};
}

Status Debug(Args, Session&, Reply&) { return Error("ERR DEBUG is not supported by Cairn"); }

Status NoCluster(Args, Session&, Reply&) { return Error("ERR This instance has cluster support disabled"); }

Status NoModules(Args, Session&, Reply&) { return Error("ERR Cairn cannot load or unload modules"); }

Status ListModules(Args, Session&, Reply& reply) {
  reply.Array(0);
  return {};
}

Status ShowVersion(Args args, Session&, Reply& reply) {
  if (args.Take("VERSION", 1)) TRY(args.Int64());
  reply.Verbatim(fmt::format("    _\n  _(_)_\n (_____)\n(_______)\nCairn {}, Redis ver. {}\n", CairnVersion(),
                             kRedisVersion));
  return {};
}

constexpr Command ClusterOnly(std::string_view name, int arity, CommandFlags flags, Categories categories = 0,
                              std::string_view syntax = {}) {
  return {.name = name,
          .arity = arity,
          .flags = flags,
          .categories = categories,
          .run = Handler::InNamespace(NoCluster),
          .syntax = syntax,
          .summary = "Is refused: there is no cluster."};
}

constexpr Command kCommands[] = {
    {.name = "role",
     .arity = 1,
     .flags = kNoScript | kLoading | kStale | kFast,
     .categories = category::kAdmin | category::kDangerous,
     .run = Handler::InNamespace(Role),
     .summary = "Says that the server is a master."},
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
     .summary = "Waits for the connection's writes to be synced."},
    {.name = "debug",
     .arity = -2,
     .flags = kAdmin | kNoScript | kLoading | kStale,
     .run = Handler::WholeServer(Debug),
     .syntax = "subcommand [arg [arg ...]]",
     .summary = "Is refused."},
    ClusterOnly("cluster|info", 2, kLoading | kStale),
    ClusterOnly("cluster|keyslot", 3, kLoading | kStale, 0, "key"),
    ClusterOnly("cluster|myid", 2, kLoading | kStale),
    ClusterOnly("cluster|nodes", 2, kLoading | kStale),
    ClusterOnly("cluster|reset", -2, kNoScript | kStale, category::kAdmin | category::kDangerous,
                "[HARD | SOFT]"),
    ClusterOnly("cluster|shards", 2, kLoading | kStale),
    ClusterOnly("cluster|slots", 2, kLoading | kStale),
    ClusterOnly("asking", 1, kFast, category::kConnection),
    ClusterOnly("readonly", 1, kLoading | kStale | kFast, category::kConnection),
    ClusterOnly("readwrite", 1, kLoading | kStale | kFast, category::kConnection),
    {.name = "module|list",
     .arity = 2,
     .flags = kAdmin | kNoScript,
     .run = Handler::WholeServer(ListModules),
     .summary = "Lists the loaded modules: none."},
    {.name = "module|load",
     .arity = -3,
     .flags = kAdmin | kNoScript,
     .run = Handler::WholeServer(NoModules),
     .syntax = "path [arg [arg ...]]",
     .summary = "Is refused."},
    {.name = "module|unload",
     .arity = 3,
     .flags = kAdmin | kNoScript,
     .run = Handler::WholeServer(NoModules),
     .syntax = "name",
     .summary = "Is refused."},
    {.name = "lolwut",
     .arity = -1,
     .flags = kReadOnly | kFast,
     .run = Handler::InNamespace(ShowVersion),
     .syntax = "[VERSION version]",
     .summary = "Draws a cairn and gives the version."},
};

}  // namespace

Family StandaloneCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
