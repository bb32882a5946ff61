// IFVERSION is part of EXEC, in core/server/multi_commands.cc.
#include "core/records/families.h"
#include "core/types/string.h"
#include "core/types/version.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Status ShowVersion(Args args, Transaction& store, Reply& reply) {
  reply.Integer(VersionOf(store.Peek(args.Next())));
  return {};
}

Status CompareAndSwap(Args args, Transaction& store, Reply& reply) {
  Key key = TRY(OpenString(store, args[0]));
  const bool swaps = key.exists() && StringSize(key) == args[1].size() && key.Bytes() == args[1];
  if (swaps) {
    OverwriteWithString(key, args[2], key.deadline());
    key.Notify(EventClass::kString, "set");
  }
  reply.Integer(swaps ? 1 : 0);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "version",
     .arity = 2,
     .flags = kReadOnly | kFast | kNameOnly,
     .categories = category::kKeyspace,
     .keys = {Keys::At(1, kRO)},
     .run = ShowVersion,
     .syntax = "key",
     .summary = "Gives a number that grows with every change to a key, or 0 if it is missing."},
    {.name = "cas",
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .categories = category::kString,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = CompareAndSwap,
     .syntax = "key expected new",
     .summary = "Replaces a string if it is the expected one, and keeps its deadline."},
};

}  // namespace

Family VersionCommands() { return {"generic", 0, kCommands}; }

}  // namespace cairn
