// What a server with no modules and no debugger answers.
#include <fmt/core.h>

#include "core/introspection/families.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

Status Debug(Args, Session&, Reply&) { return Error("ERR DEBUG is not supported by Cairn"); }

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

constexpr Command kCommands[] = {
    {.name = "debug",
     .arity = -2,
     .flags = kOperator,
     .run = Handler::WholeServer(Debug),
     .syntax = "subcommand [arg [arg ...]]",
     .summary = "Is refused."},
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
