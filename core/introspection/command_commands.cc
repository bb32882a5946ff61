// COMMAND: the table, in Redis's terms.
#include <algorithm>
#include <bit>

#include "core/commands/key_flags.h"
#include "core/commands/reply_fields.h"
#include "core/introspection/families.h"
#include "core/introspection/syntax.h"
#include "core/server/server.h"
#include "core/server/session.h"
#include "core/types/glob.h"

namespace cairn {
namespace {

using namespace command_flag;
using Names = std::span<const std::string_view>;
using Commands = std::vector<const CommandInfo*>;

// Both by bit.
constexpr std::string_view kFlagNames[] = {"write",   "readonly",          "denyoom",      "admin",
                                           "pubsub",  "noscript",          "blocking",     "loading",
                                           "stale",   "skip_monitor",      "skip_slowlog", "fast",
                                           "no_auth", "no_mandatory_keys", "no_multi",     "allow_busy"};
constexpr std::string_view kKeyFlagNames[] = {
    "RO", "RW", "OW", "RM", "access", "update", "insert", "delete", "variable_flags", "incomplete"};

void ReplyWithFlags(uint32_t bits, Names names, Reply& reply, std::string_view prefix = {},
                    std::string_view extra = {}) {
  bits &= (1U << names.size()) - 1;
  reply.Set(std::popcount(bits) + (extra.empty() ? 0 : 1));
  for (; bits != 0; bits &= bits - 1) reply.Simple(std::string(prefix).append(names[std::countr_zero(bits)]));
  if (!extra.empty()) reply.Simple(extra);
}

void ReplyWithKeySpec(const Keys& keys, Reply& reply) {
  const auto begin_step = [&](std::string_view step, std::string_view type, size_t fields) {
    reply.Bulk(step);
    reply.Map(2);
    WriteField("type", type, reply);
    reply.Bulk("spec");
    reply.Map(fields);
  };
  reply.Map(3);
  reply.Bulk("flags");
  ReplyWithFlags(keys.flags, kKeyFlagNames, reply);
  if (keys.kind == Keys::Kind::kCustom) {
    begin_step("begin_search", "unknown", 0);
    return begin_step("find_keys", "unknown", 0);
  }
  if (keys.keyword.empty()) {
    begin_step("begin_search", "index", 1);
    WriteField("index", keys.first, reply);
  } else {
    begin_step("begin_search", "keyword", 2);
    WriteField("keyword", keys.keyword, reply);
    WriteField("startfrom", keys.first, reply);
  }
  if (keys.kind == Keys::Kind::kCounted) {
    begin_step("find_keys", "keynum", 3);
    WriteField("keynumidx", 0, reply);
    WriteField("firstkey", 1, reply);
    WriteField("keystep", keys.step, reply);
  } else {
    begin_step("find_keys", "range", 3);
    WriteField("lastkey", keys.last, reply);
    WriteField("keystep", keys.step, reply);
    WriteField("limit", keys.share, reply);
  }
}

std::span<const Keys> KeySpecsOf(const Command& command) {
  return {command.keys.begin(), std::find_if(command.keys.begin(), command.keys.end(), [](const Keys& keys) {
            return keys.kind == Keys::Kind::kNone;
          })};
}

// The older description of keys: one range, and whether there are others.
struct KeyRange {
  int first = 0;
  int last = 0;
  int step = 0;
  bool misses_some = false;
};

KeyRange KeyRangeOf(const Command& command) {
  KeyRange range;
  for (const Keys& keys : KeySpecsOf(command)) {
    if (keys.kind != Keys::Kind::kRange || !keys.keyword.empty() ||
        (range.first != 0 && (keys.first != range.last + 1 || keys.step != 1))) {
      range.misses_some = true;
      continue;
    }
    if (range.first == 0) range.first = keys.first;
    range.last = keys.last < 0 ? keys.last : keys.first + keys.last;
    range.step = keys.step;
  }
  return range;
}

void ReplyWithInfo(const CommandInfo* command, Reply& reply) {
  if (command == nullptr) return reply.Null();
  const KeyRange range = KeyRangeOf(*command);
  reply.Array(10);
  reply.Bulk(command->name);
  reply.Integer(command->arity);
  ReplyWithFlags(command->flags, kFlagNames, reply, {}, range.misses_some ? "movablekeys" : "");
  for (const int number : {range.first, range.last, range.step}) reply.Integer(number);
  ReplyWithFlags(command->categories, category::kNames, reply, "@");
  reply.Set(0);  // Tips are for clusters.
  reply.Set(KeySpecsOf(*command).size());
  for (const Keys& keys : KeySpecsOf(*command)) ReplyWithKeySpec(keys, reply);
  command->subcommands.empty() ? reply.Set(0) : reply.Array(command->subcommands.size());
  for (const CommandInfo* subcommand : command->subcommands) ReplyWithInfo(subcommand, reply);
}

bool NamesAKey(const Argument& argument) {
  constexpr std::string_view kOthers[] = {"source", "destination", "src", "dst", "key1", "key2"};
  return argument.kind == Argument::Kind::kValue &&
         (argument.name.ends_with("key") ||
          std::find(std::begin(kOthers), std::end(kOthers), argument.name) != std::end(kOthers));
}

// Keys take the command's specifications in turn, from `next_spec`.
void ReplyWithArguments(const std::vector<Argument>& arguments, int64_t specs, int64_t& next_spec,
                        Reply& reply) {
  constexpr std::string_view kTypes[] = {"string", "pure-token", "oneof", "block"};
  constexpr std::string_view kFlags[] = {"optional", "multiple", "multiple_token"};
  reply.Array(arguments.size());
  for (const Argument& argument : arguments) {
    const bool is_key = specs > 0 && NamesAKey(argument);
    const uint32_t flags =
        (argument.optional ? 1 : 0) | (argument.repeats ? 2 : 0) | (argument.repeats_token ? 4 : 0);
    reply.Map(3 + (is_key ? 1 : 0) + (argument.token.empty() ? 0 : 1) + (flags == 0 ? 0 : 1));
    WriteField("name", argument.name, reply);
    WriteField("type", is_key ? "key" : kTypes[static_cast<size_t>(argument.kind)], reply);
    if (argument.parts.empty()) WriteField("display_text", argument.name, reply);
    if (is_key) WriteField("key_spec_index", std::min(next_spec++, specs - 1), reply);
    if (!argument.token.empty()) WriteField("token", argument.token, reply);
    if (flags != 0) {
      reply.Bulk("flags");
      ReplyWithFlags(flags, kFlags, reply);
    }
    if (argument.parts.empty()) continue;
    reply.Bulk("arguments");
    ReplyWithArguments(argument.parts, specs, next_spec, reply);
  }
}

void ReplyWithDocs(const Commands& commands, Reply& reply) {
  reply.Map(commands.size());
  for (const CommandInfo* command : commands) {
    reply.Bulk(command->name);
    reply.Map(2 + (command->syntax.empty() ? 0 : 1) + (command->subcommands.empty() ? 0 : 1));
    WriteField("summary", command->summary, reply);
    WriteField("group", command->group, reply);
    if (!command->syntax.empty()) {
      int64_t next_spec = 0;
      reply.Bulk("arguments");
      ReplyWithArguments(ParseSyntax(command->syntax), std::ssize(KeySpecsOf(*command)), next_spec, reply);
    }
    if (command->subcommands.empty()) continue;
    reply.Bulk("subcommands");
    ReplyWithDocs(command->subcommands, reply);
  }
}

// Null for an unknown name. With no names, every top-level command.
Commands Named(Args names, Session& session) {
  const CommandTable& table = session.server().commands();
  Commands commands;
  for (const std::string_view name : names.rest()) commands.push_back(table.FindByFullName(name));
  for (const CommandInfo& command : table.all()) {
    if (names.empty() && command.parent == nullptr) commands.push_back(&command);
  }
  return commands;
}

Status Info(Args args, Session& session, Reply& reply) {
  const Commands commands = Named(args, session);
  reply.Array(commands.size());
  for (const CommandInfo* command : commands) ReplyWithInfo(command, reply);
  return {};
}

Status Docs(Args args, Session& session, Reply& reply) {
  Commands commands = Named(args, session);
  std::erase(commands, nullptr);
  ReplyWithDocs(commands, reply);
  return {};
}

Status Count(Args args, Session& session, Reply& reply) {
  reply.Integer(std::ssize(Named(args, session)));
  return {};
}

Status List(Args args, Session& session, Reply& reply) {
  std::string_view pattern = "*";
  Categories wanted = ~Categories{0};
  if (args.size() == 3 && args.Take("FILTERBY")) {
    if (args.Take("PATTERN")) {
      pattern = args.Next();
    } else if (args.Take("ACLCAT")) {
      wanted = FindCategory(args.Next()).value_or(0);
    } else if (args.Take("MODULE")) {
      args.Next();
      wanted = 0;
    }
  }
  if (!args.empty()) return kSyntaxError;
  const Reply::Mark start = reply.mark();
  size_t count = 0;
  for (const CommandInfo& command : session.server().commands().all()) {
    if ((command.categories & wanted) == 0 || !GlobMatches(pattern, command.name, LetterCase::kIgnored))
      continue;
    reply.Bulk(command.name);
    ++count;
  }
  reply.ArrayAt(start, count);
  return {};
}

template <bool kWithFlags>
Status GetKeys(Args args, Session& session, Reply& reply) {
  const Argv argv = args.rest();
  const CommandInfo* const command = session.server().commands().Resolve(argv);
  if (command == nullptr || (argv.size() > 1 && !command->subcommands.empty()))
    return Error("ERR Invalid command specified");
  if (!command->has_keys()) return Error("ERR The command has no key arguments");
  if (!command->Accepts(argv.size())) return Error("ERR Invalid number of arguments specified for command");
  const Reply::Mark start = reply.mark();
  size_t count = 0;
  const bool fits = command->ForEachKey(argv, [&](size_t index, KeyFlags flags) {
    ++count;
    if (kWithFlags) reply.Array(2);
    reply.Bulk(argv[index]);
    if (kWithFlags)
      ReplyWithFlags(KeyFlagsOf(*command, argv, flags) & ~key_flag::kIncomplete, kKeyFlagNames, reply);
  });
  if ((!fits || count == 0) && !command->Has(kNoMandatoryKeys))
    return Error("ERR Invalid arguments specified for command");
  reply.ArrayAt(start, count);
  return {};
}

constexpr CommandFlags kAlways = kLoading | kStale;

constexpr Command kCommands[] = {
    {.name = "command",
     .arity = -1,
     .flags = kAlways,
     .run = Handler::InNamespace(Info),
     .summary = "Describes every command."},
    {.name = "command|count",
     .arity = 2,
     .flags = kAlways,
     .run = Handler::InNamespace(Count),
     .summary = "Counts the commands."},
    {.name = "command|list",
     .arity = -2,
     .flags = kAlways,
     .run = Handler::InNamespace(List),
     .syntax = "[FILTERBY <MODULE module-name | ACLCAT category | PATTERN pattern>]",
     .summary = "Names the commands."},
    {.name = "command|info",
     .arity = -2,
     .flags = kAlways,
     .run = Handler::InNamespace(Info),
     .syntax = "[command-name [command-name ...]]",
     .summary = "Gives commands' arity, flags and keys."},
    {.name = "command|docs",
     .arity = -2,
     .flags = kAlways,
     .run = Handler::InNamespace(Docs),
     .syntax = "[command-name [command-name ...]]",
     .summary = "Gives commands' summaries and arguments."},
    {.name = "command|getkeys",
     .arity = -3,
     .flags = kAlways,
     .run = Handler::InNamespace(GetKeys<false>),
     .syntax = "command [arg [arg ...]]",
     .summary = "Picks the keys out of a command."},
    {.name = "command|getkeysandflags",
     .arity = -3,
     .flags = kAlways,
     .run = Handler::InNamespace(GetKeys<true>),
     .syntax = "command [arg [arg ...]]",
     .summary = "Picks out the keys, with what the command does to each."},
};

}  // namespace

Family CommandCommands() { return {"server", category::kConnection, kCommands}; }

}  // namespace cairn
