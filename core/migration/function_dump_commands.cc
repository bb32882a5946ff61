#include <string>
#include <vector>

#include "core/migration/dump_commands.h"
#include "core/rdb/input.h"
#include "core/rdb/payload.h"
#include "core/scripting/scripting.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

Status Dump(Args, Session& session, Reply& reply) {
  rdb::Output out(/*compresses=*/true);
  out.Require(rdb::kRedis88);
  for (const auto& [name, library] : Scripting::Of(session).LibrariesOf(*session.space()).all()) {
    out.Fixed(rdb::Tag::kLibrary);
    out.String(library.source);
  }
  reply.Bulk(rdb::Payload::Seal(out));
  return {};
}

Status Restore(Args args, Session& session, Reply& reply) {
  using enum Scripting::Merge;
  if (args.size() > 2) return BadSubcommandSyntax("FUNCTION", args);
  const std::string_view bytes = args.Next();
  const Scripting::Merge merge = args.Take("FLUSH") ? kFlush : args.Take("REPLACE") ? kReplace : kAppend;
  if (!args.empty() && !args.Take("APPEND")) {
    return Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");
  }
  rdb::Input in(TRY(rdb::Payload::Open(bytes)).body);
  std::vector<std::string> sources;
  while (in.left() > 0) {
    if (in.Fixed<rdb::Tag>() != rdb::Tag::kLibrary) return Error("ERR given type is not a function");
    sources.emplace_back(in.String());
  }
  if (!in.ok()) return Error("ERR Failed loading library payload");
  TRY(Scripting::Of(session).RestoreLibraries(session, sources, merge));
  reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "function|dump",
     .arity = 2,
     .flags = kNoScript | kWide,
     .run = Handler::InNamespace(Dump),
     .summary = "Gives all libraries in Redis's serial form."},
    {.name = "function|restore",
     .arity = -3,
     .flags = kWrite | kDenyOom | kNoScript | kWide,
     .run = Handler::InNamespace(NeverUndone<Restore>),
     .syntax = "serialized-value [FLUSH | APPEND | REPLACE]",
     .summary = "Loads what FUNCTION DUMP gave, all or none."},
};

}  // namespace

Family FunctionDumpCommands() { return {"scripting", category::kScripting, kCommands}; }

}  // namespace cairn
