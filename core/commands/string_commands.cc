#include "core/commands/families.h"
#include "core/types/string.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Status Get(Args args, Transaction& store, Reply& reply) {
  ReplyWithString(TRY(OpenString(store, args.Next())), reply);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "get",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Get,
     .syntax = "key",
     .summary = "Reads a string."},
};

}  // namespace

Family StringCommands() { return {"string", category::kString, kCommands}; }

}  // namespace cairn
