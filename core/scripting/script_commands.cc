// EVAL and SCRIPT.
#include "core/scripting/script_run.h"
#include "core/scripting/scripting.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

enum class Given : uint8_t { kSource, kDigest };

template <Given kGiven, bool kReadOnlyCall>
Status Evaluate(Args args, Session& session, Reply& reply) {
  constexpr Error kNoScriptError("NOSCRIPT No matching script. Please use EVAL.");
  const std::string_view given = args.Next();
  if (kGiven == Given::kDigest && given.size() != 40) return kNoScriptError;
  const KeysAndArguments split = TRY(SplitKeys(args, kNotAnInteger));
  Scripting& scripting = Scripting::Of(session);
  ScriptCache& scripts = scripting.ScriptsOf(*session.space());
  const Script* const script = kGiven == Given::kSource
                                   ? TRY(scripting.AddScript(session, given, /*pinned=*/false))
                                   : scripts.Find(given);
  if (script == nullptr) return kNoScriptError;
  return RunScript(session,
                   {.sandbox = scripts.sandbox(),
                    .function = script->function,
                    .name = script->digest,
                    .flags = script->flags,
                    .read_only = kReadOnlyCall,
                    .keys = split.keys,
                    .arguments = split.arguments,
                    .source = script->source},
                   reply);
}

Status Load(Args args, Session& session, Reply& reply) {
  reply.Bulk(TRY(Scripting::Of(session).AddScript(session, args[0], /*pinned=*/true))->digest);
  return {};
}

Status Exists(Args args, Session& session, Reply& reply) {
  ScriptCache& scripts = Scripting::Of(session).ScriptsOf(*session.space());
  reply.Array(args.size());
  for (const std::string_view digest : args.rest()) reply.Integer(scripts.Find(digest) == nullptr ? 0 : 1);
  return {};
}

Status Flush(Args args, Session& session, Reply& reply) {
  if (!args.Take("ASYNC")) args.Take("SYNC");
  if (!args.empty()) return Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  Scripting::Of(session).FlushScripts(*session.space());
  reply.Ok();
  return {};
}

Status Kill(Args, Session& session, Reply& reply) {
  TRY(Scripting::Of(session).Kill(session, /*function=*/false));
  reply.Ok();
  return {};
}

Status Debug(Args args, Session&, Reply& reply) {
  if (!args.Take("NO")) return Error("ERR Cairn has no Lua debugger");
  reply.Ok();
  return {};
}

constexpr Keys kAnyUse = Keys::Counted(2, 1, kRW | kAccess | kUpdate);
constexpr Keys kOnlyRead = Keys::Counted(2, 1, kRO | kAccess);

constexpr Command kCommands[] = {
    {.name = "eval",
     .arity = -3,
     .flags = kRunsScript,
     .keys = {kAnyUse},
     .run = Handler::InNamespace(Evaluate<Given::kSource, false>),
     .syntax = "script numkeys [key [key ...]] [arg [arg ...]]",
     .summary = "Runs a Lua script as one transaction."},
    {.name = "evalsha",
     .arity = -3,
     .flags = kRunsScript,
     .keys = {kAnyUse},
     .run = Handler::InNamespace(Evaluate<Given::kDigest, false>),
     .syntax = "sha1 numkeys [key [key ...]] [arg [arg ...]]",
     .summary = "Runs a script by its digest."},
    {.name = "eval_ro",
     .arity = -3,
     .flags = kRunsScript | kReadOnly,
     .keys = {kOnlyRead},
     .run = Handler::InNamespace(Evaluate<Given::kSource, true>),
     .syntax = "script numkeys [key [key ...]] [arg [arg ...]]",
     .summary = "Runs a script that may only read."},
    {.name = "evalsha_ro",
     .arity = -3,
     .flags = kRunsScript | kReadOnly,
     .keys = {kOnlyRead},
     .run = Handler::InNamespace(Evaluate<Given::kDigest, true>),
     .syntax = "sha1 numkeys [key [key ...]] [arg [arg ...]]",
     .summary = "Runs a script that may only read, by its digest."},
    {.name = "script|load",
     .arity = 3,
     .flags = kNoScript | kStale | kWide,
     .run = Handler::InNamespace(Load),
     .syntax = "script",
     .summary = "Compiles a script and gives its digest."},
    {.name = "script|exists",
     .arity = -3,
     .flags = kNoScript | kWide,
     .run = Handler::InNamespace(Exists),
     .syntax = "sha1 [sha1 ...]",
     .summary = "Says which digests are known."},
    {.name = "script|flush",
     .arity = -2,
     .flags = kNoScript | kWide,
     .run = Handler::InNamespace(Flush),
     .syntax = "[ASYNC | SYNC]",
     .summary = "Forgets all scripts."},
    {.name = "script|kill",
     .arity = 2,
     .flags = kNoScript | kAllowBusy,
     .run = Handler::InNamespace(Kill),
     .summary = "Stops the running script."},
    {.name = "script|debug",
     .arity = 3,
     .flags = kNoScript,
     .run = Handler::InNamespace(Debug),
     .syntax = "NO",
     .summary = "Confirms that debugging is off."},
};

}  // namespace

Family ScriptCommands() { return {"scripting", category::kScripting, kCommands}; }

}  // namespace cairn
