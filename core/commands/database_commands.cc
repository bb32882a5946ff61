// Commands on whole databases of the caller's namespace.
#include "core/commands/database.h"
#include "core/commands/families.h"
#include "core/store/key.h"

namespace cairn {
namespace {

using namespace command_flag;

Status DbSize(Args, Transaction& store, Reply& reply) {
  reply.Integer(store.UsageOf(store.db()).keys);
  return {};
}

// The keys go at once and their memory is freed later, whichever is asked for.
Status CheckFlushMode(Args args) {
  if (!args.Take("SYNC")) args.Take("ASYNC");
  if (!args.empty()) return kSyntaxError;
  return {};
}

Status FlushDb(Args args, Transaction& store, Reply& reply) {
  TRY(CheckFlushMode(args));
  store.Clear(store.db());
  reply.Ok();
  return {};
}

Status FlushAll(Args args, Transaction& store, Reply& reply) {
  TRY(CheckFlushMode(args));
  for (Database db = 0; db < kDatabases; ++db) store.Clear(db);
  reply.Ok();
  return {};
}

Status SwapDb(Args args, Transaction& store, Reply& reply) {
  const Result<int64_t> first = ToInt32(args.Next());
  if (!first.ok()) return Error("ERR invalid first DB index");
  const Result<int64_t> second = ToInt32(args.Next());
  if (!second.ok()) return Error("ERR invalid second DB index");
  const Database a = TRY(DatabaseNumbered(*first));
  const Database b = TRY(DatabaseNumbered(*second));
  store.Swap(a, b);
  reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "dbsize",
     .arity = 1,
     .flags = kReadOnly | kFast | kWide,
     .run = DbSize,
     .summary = "Counts the database's keys."},
    {.name = "flushall",
     .arity = -1,
     .flags = kWrite | kWide | kOnlyDeletes,
     .categories = category::kDangerous,
     .run = FlushAll,
     .syntax = "[ASYNC | SYNC]",
     .summary = "Deletes the keys of every database."},
    {.name = "flushdb",
     .arity = -1,
     .flags = kWrite | kWide | kOnlyDeletes,
     .categories = category::kDangerous,
     .run = FlushDb,
     .syntax = "[ASYNC | SYNC]",
     .summary = "Deletes the database's keys."},
    {.name = "swapdb",
     .arity = 3,
     .flags = kWrite | kFast | kWide,
     .categories = category::kDangerous,
     .run = SwapDb,
     .syntax = "index1 index2",
     .summary = "Exchanges the keys of two databases."},
};

}  // namespace

Family DatabaseCommands() { return {"server", category::kKeyspace, kCommands}; }

}  // namespace cairn
