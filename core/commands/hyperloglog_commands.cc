// Counting distinct elements, approximately.
#include "core/commands/families.h"
#include "core/types/hyperloglog.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Status IncludeAll(hyperloglog::Union& all, Args names, Transaction& store) {
  while (!names.empty()) TRY(all.Include(TRY(hyperloglog::Open(store, names.Next()))));
  return {};
}

Status PfAdd(Args args, Transaction& store, Reply& reply) {
  Key key = TRY(hyperloglog::Open(store, args.Next()));
  const bool changed = TRY(hyperloglog::Add(key, args.rest()));
  if (changed) key.Notify(EventClass::kString, "pfadd");
  reply.Integer(changed ? 1 : 0);
  return {};
}

Status PfCount(Args args, Transaction& store, Reply& reply) {
  if (args.size() == 1) {
    Key key = TRY(hyperloglog::Open(store, args.Next()));
    reply.Integer(static_cast<int64_t>(TRY(hyperloglog::Count(key))));
    return {};
  }
  hyperloglog::Union all;
  TRY(IncludeAll(all, args, store));
  reply.Integer(static_cast<int64_t>(all.Estimate()));
  return {};
}

Status PfMerge(Args args, Transaction& store, Reply& reply) {
  Key target = TRY(hyperloglog::Open(store, args.Next()));
  hyperloglog::Union all;
  TRY(all.Include(target));
  TRY(IncludeAll(all, args, store));
  TRY(all.StoreIn(target));
  target.Notify(EventClass::kString, "pfadd");
  reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "pfadd",
     .arity = -2,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kInsert)},
     .run = PfAdd,
     .syntax = "key [element [element ...]]",
     .summary = "Adds elements to a sketch."},
    {.name = "pfcount",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::Range(1, -1, 1, kRW | kAccess)},
     .run = PfCount,
     .syntax = "key [key ...]",
     .summary = "Estimates the distinct elements of sketches together."},
    {.name = "pfmerge",
     .arity = -2,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRW | kAccess | kInsert), Keys::Range(2, -1, 1, kRO | kAccess)},
     .run = PfMerge,
     .syntax = "destkey [sourcekey [sourcekey ...]]",
     .summary = "Adds the elements of sketches to another."},
};

}  // namespace

Family HyperLogLogCommands() { return {"hyperloglog", category::kHyperLogLog, kCommands}; }

}  // namespace cairn
