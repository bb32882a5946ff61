// FCALL and FUNCTION.
#include "core/commands/reply_fields.h"
#include "core/scripting/script_run.h"
#include "core/scripting/scripting.h"
#include "core/server/worker.h"
#include "core/types/glob.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

template <bool kReadOnlyCall>
Status CallFunction(Args args, Session& session, Reply& reply) {
  Scripting& scripting = Scripting::Of(session);
  const Function* const function = scripting.LibrariesOf(*session.space()).Find(args.Next());
  if (function == nullptr) return Error("ERR Function not found");
  const KeysAndArguments split = TRY(SplitKeys(args, Error("ERR Bad number of keys provided")));
  return RunScript(session,
                   {.sandbox = scripting.LibrarySandboxOf(*session.space()),
                    .function = function->callback,
                    .name = function->name,
                    .flags = function->flags,
                    .is_function = true,
                    .read_only = kReadOnlyCall,
                    .keys = split.keys,
                    .arguments = split.arguments},
                   reply);
}

Status Load(Args args, Session& session, Reply& reply) {
  const bool replace = args.Take("REPLACE", 1);
  if (args.size() > 1) return Error::Format("ERR Unknown option given: {}", args[0]);
  reply.Bulk(TRY(Scripting::Of(session).LoadLibrary(session, args[0], replace)));
  return {};
}

Status Delete(Args args, Session& session, Reply& reply) {
  if (!Scripting::Of(session).DeleteLibrary(session.store(), *session.space(), std::string(args[0]))) {
    return Error("ERR Library not found");
  }
  reply.Ok();
  return {};
}

Status Flush(Args args, Session& session, Reply& reply) {
  if (args.size() > 1) return BadSubcommandSyntax("FUNCTION", args);
  if (!args.empty() && !args.Take("ASYNC") && !args.Take("SYNC"))
    return Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
  Scripting::Of(session).FlushLibraries(session.store(), *session.space());
  reply.Ok();
  return {};
}

void ReplyWithFunction(const Function& function, Reply& reply) {
  reply.Map(3);
  WriteField("name", function.name, reply);
  reply.Bulk("description");
  reply.BulkOrNull(function.description);
  reply.Bulk("flags");
  const Reply::Mark start = reply.mark();
  size_t count = 0;
  for (size_t bit = 0; bit < ScriptFlags::kNames.size(); ++bit) {
    if (!function.flags.Has(bit)) continue;
    reply.Simple(ScriptFlags::kNames[bit]);
    ++count;
  }
  reply.SetAt(start, count);
}

Status List(Args args, Session& session, Reply& reply) {
  bool with_code = false;
  std::optional<std::string_view> pattern;
  while (!args.empty()) {
    if (!with_code && args.Take("WITHCODE")) {
      with_code = true;
    } else if (!pattern && args.Take("LIBRARYNAME")) {
      if (args.empty()) return Error("ERR library name argument was not given");
      pattern = args.Next();
    } else {
      return Error::Format("ERR Unknown argument {}", args[0]);
    }
  }
  const Reply::Mark start = reply.mark();
  size_t count = 0;
  for (const auto& [name, library] : Scripting::Of(session).LibrariesOf(*session.space()).all()) {
    if (pattern && !GlobMatches(*pattern, name, LetterCase::kIgnored)) continue;
    ++count;
    reply.Map(with_code ? 4 : 3);
    WriteField("library_name", name, reply);
    WriteField("engine", "LUA", reply);
    reply.Bulk("functions");
    reply.Array(library.functions.size());
    for (const auto& [key, function] : library.functions) ReplyWithFunction(function, reply);
    if (with_code) WriteField("library_code", library.source, reply);
  }
  reply.ArrayAt(start, count);
  return {};
}

Status Stats(Args, Session& session, Reply& reply) {
  const std::optional<LongScript> running = Scripting::Of(session).LongScriptFor(session);
  if (running && !running->is_function && running->busy) return BusyWithScript(/*is_function=*/false);
  reply.Map(2);
  reply.Bulk("running_script");
  if (running && running->is_function) {
    reply.Map(3);
    WriteField("name", running->name, reply);
    reply.Bulk("command");
    reply.Array(running->command.size());
    for (const std::string& word : running->command) reply.Bulk(word);
    reply.Bulk("duration_ms");
    reply.Integer(
        std::chrono::floor<std::chrono::milliseconds>(session.worker().clock().Steady() - running->started)
            .count());
  } else {
    reply.Null();
  }
  const Scripting::Counts counts = Scripting::Of(session).CountsOf(*session.space());
  reply.Bulk("engines");
  reply.Map(1);
  reply.Bulk("LUA");
  reply.Map(2);
  WriteField("libraries_count", counts.libraries, reply);
  WriteField("functions_count", counts.functions, reply);
  return {};
}

Status Kill(Args, Session& session, Reply& reply) {
  TRY(Scripting::Of(session).Kill(session, /*function=*/true));
  reply.Ok();
  return {};
}

constexpr CommandFlags kChanges = kWrite | kNoScript | kWide;

constexpr Command kCommands[] = {
    {.name = "fcall",
     .arity = -3,
     .flags = kRunsScript,
     .keys = {Keys::Counted(2, 1, kRW | kAccess | kUpdate)},
     .run = Handler::InNamespace(CallFunction<false>),
     .syntax = "function numkeys [key [key ...]] [arg [arg ...]]",
     .summary = "Runs a function as one transaction."},
    {.name = "fcall_ro",
     .arity = -3,
     .flags = kRunsScript | kReadOnly,
     .keys = {Keys::Counted(2, 1, kRO | kAccess)},
     .run = Handler::InNamespace(CallFunction<true>),
     .syntax = "function numkeys [key [key ...]] [arg [arg ...]]",
     .summary = "Runs a function that only reads."},
    {.name = "function|load",
     .arity = -3,
     .flags = kChanges | kDenyOom,
     .run = Handler::InNamespace(NeverUndone<Load>),
     .syntax = "[REPLACE] function-code",
     .summary = "Stores a library of functions."},
    {.name = "function|delete",
     .arity = 3,
     .flags = kChanges,
     .run = Handler::InNamespace(NeverUndone<Delete>),
     .syntax = "library-name",
     .summary = "Deletes a library."},
    {.name = "function|flush",
     .arity = -2,
     .flags = kChanges,
     .run = Handler::InNamespace(NeverUndone<Flush>),
     .syntax = "[ASYNC | SYNC]",
     .summary = "Deletes all libraries."},
    {.name = "function|list",
     .arity = -2,
     .flags = kNoScript | kWide,
     .run = Handler::InNamespace(List),
     .syntax = "[LIBRARYNAME library-name-pattern] [WITHCODE]",
     .summary = "Lists the libraries."},
    {.name = "function|stats",
     .arity = 2,
     .flags = kNoScript | kAllowBusy,
     .run = Handler::InNamespace(Stats),
     .summary = "Shows the running function and how many there are."},
    {.name = "function|kill",
     .arity = 2,
     .flags = kNoScript | kAllowBusy,
     .run = Handler::InNamespace(Kill),
     .summary = "Stops the running function."},
};

}  // namespace

Family FunctionCommands() { return {"scripting", category::kScripting, kCommands}; }

}  // namespace cairn
