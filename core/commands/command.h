// A command is one row of this kind and one function.
//
// Arity, locks, quotas, reading from disk, the log and the wait for durability all happen around the
// function. It finishes every check before its first change, and returns an error instead of
// writing one. Until that first change it may be abandoned and run again, so it has no other effects.
// One that takes items away first writes them, and leaves them if the reply has overflowed.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/commands/args.h"
#include "core/commands/key_spec.h"
#include "core/store/result.h"
#include "resp/reply.h"

namespace cairn {

class Session;
class Transaction;
using resp::Reply;

using CommandFlags = uint32_t;
namespace command_flag {
// As COMMAND INFO reports them.
inline constexpr CommandFlags kWrite = 1 << 0;
inline constexpr CommandFlags kReadOnly = 1 << 1;
inline constexpr CommandFlags kDenyOom = 1 << 2;  // May grow the data, so a full memory or disk refuses it.
inline constexpr CommandFlags kAdmin = 1 << 3;
inline constexpr CommandFlags kPubSub = 1 << 4;
inline constexpr CommandFlags kNoScript = 1 << 5;
inline constexpr CommandFlags kBlocking = 1 << 6;
inline constexpr CommandFlags kLoading = 1 << 7;
inline constexpr CommandFlags kStale = 1 << 8;
inline constexpr CommandFlags kSkipMonitor = 1 << 9;
inline constexpr CommandFlags kSkipSlowlog = 1 << 10;
inline constexpr CommandFlags kFast = 1 << 11;
inline constexpr CommandFlags kNoAuth = 1 << 12;
inline constexpr CommandFlags kNoMandatoryKeys = 1 << 13;
inline constexpr CommandFlags kNoMulti = 1 << 14;
inline constexpr CommandFlags kAllowBusy = 1 << 15;
// Cairn's own.
inline constexpr CommandFlags kWide = 1 << 16;  // May touch keys that it does not declare.
// Seldom reads its keys' values, so none is fetched ahead.
inline constexpr CommandFlags kNameOnly = 1 << 17;
inline constexpr CommandFlags kOnlyDeletes = 1 << 18;  // Can never pass a quota, so it needs no undo log.
inline constexpr CommandFlags kNotQueued = 1 << 19;    // Runs at once inside MULTI.
inline constexpr CommandFlags kWhileSubscribed = 1 << 20;
inline constexpr CommandFlags kRunsCommands = 1 << 21;    // EXEC and scripts.
inline constexpr CommandFlags kChangesAnyKey = 1 << 22;   // Needs the right to write to every key.
inline constexpr CommandFlags kChangesCatalog = 1 << 23;  // A replica takes that from its primary.
// Takes further locks itself, so that it is wide only inside EXEC.
inline constexpr CommandFlags kLocksAsItGoes = 1 << 24;
// Redis has it from a module, and so spells its name in capitals.
inline constexpr CommandFlags kFromModule = 1 << 25;

// What most commands about a connection or the server have.
inline constexpr CommandFlags kHousekeeping = kNoScript | kLoading | kStale;
// What most of an operator's commands have.
inline constexpr CommandFlags kOperator = kHousekeeping | kAdmin;
}  // namespace command_flag

// ACL categories that neither a command's flags nor its family imply.
using Categories = uint32_t;
namespace category {
inline constexpr Categories kKeyspace = 1 << 0;
inline constexpr Categories kRead = 1 << 1;
inline constexpr Categories kWrite = 1 << 2;
inline constexpr Categories kSet = 1 << 3;
inline constexpr Categories kSortedSet = 1 << 4;
inline constexpr Categories kList = 1 << 5;
inline constexpr Categories kHash = 1 << 6;
inline constexpr Categories kString = 1 << 7;
inline constexpr Categories kBitmap = 1 << 8;
inline constexpr Categories kHyperLogLog = 1 << 9;
inline constexpr Categories kGeo = 1 << 10;
inline constexpr Categories kStream = 1 << 11;
inline constexpr Categories kPubSub = 1 << 12;
inline constexpr Categories kAdmin = 1 << 13;
inline constexpr Categories kFast = 1 << 14;
inline constexpr Categories kSlow = 1 << 15;
inline constexpr Categories kBlocking = 1 << 16;
inline constexpr Categories kDangerous = 1 << 17;
inline constexpr Categories kConnection = 1 << 18;
inline constexpr Categories kTransaction = 1 << 19;
inline constexpr Categories kScripting = 1 << 20;
// By bit.
inline constexpr std::array<std::string_view, 21> kNames = {
    "keyspace", "read",   "write",       "set",       "sortedset",  "list",        "hash",
    "string",   "bitmap", "hyperloglog", "geo",       "stream",     "pubsub",      "admin",
    "fast",     "slow",   "blocking",    "dangerous", "connection", "transaction", "scripting"};
}  // namespace category

// A transaction reaches one namespace, so a handler that gets nothing else cannot leave it. One that
// gets the session can, so its row has to say whether it does.
class Handler {
 public:
  using OnData = Status (*)(Args, Transaction&, Reply&);
  using OnSession = Status (*)(Args, Session&, Reply&);

  constexpr Handler() = default;
  constexpr Handler(OnData on_data) : on_data_(on_data) {}  // NOLINT: rows name the function alone.
  static constexpr Handler InNamespace(OnSession on_session) { return {on_session, false}; }
  static constexpr Handler WholeServer(OnSession on_session) { return {on_session, true}; }

  OnData on_data() const { return on_data_; }
  OnSession on_session() const { return on_session_; }
  bool reaches_whole_server() const { return whole_server_; }

 private:
  constexpr Handler(OnSession on_session, bool whole_server)
      : on_session_(on_session), whole_server_(whole_server) {}

  OnData on_data_ = nullptr;
  OnSession on_session_ = nullptr;
  bool whole_server_ = false;
};

struct Command {
  std::string_view name;  // In lower case. A subcommand is "object|encoding".
  int arity = 0;          // With the name; negative for "at least".
  CommandFlags flags = 0;
  Categories categories = 0;
  std::array<Keys, 3> keys;
  // The argument that names an item of the first key, if any, so that its page can be fetched early.
  static constexpr uint8_t kAfterFields = 255;  // The first of those that follow "FIELDS count".
  uint8_t item = 0;
  Handler run;
  // For COMMAND DOCS, HELP and the manual, as in "key [NX | XX] [EX seconds] member [member ...]".
  std::string_view syntax;
  std::string_view summary;

  bool Has(CommandFlags any) const { return (flags & any) != 0; }
  bool publishes() const { return name == "publish" || name == "spublish"; }

  bool Accepts(size_t arguments) const {
    return arity < 0 ? arguments >= static_cast<size_t>(-arity) : arguments == static_cast<size_t>(arity);
  }
  std::optional<std::string_view> ItemOf(Argv argv) const {
    size_t index = item;
    if (item == kAfterFields) {
      for (index = 4; index < argv.size() && !IsWord(argv[index - 2], "FIELDS");) ++index;
    }
    return index != 0 && index < argv.size() ? std::optional(argv[index]) : std::nullopt;
  }
  bool ForEachKey(Argv argv, KeyVisitor visit) const {
    return std::all_of(keys.begin(), keys.end(), [&](const Keys& spec) { return spec.ForEach(argv, visit); });
  }
};

struct Family {
  std::string_view group;  // As COMMAND DOCS gives it.
  Categories categories = 0;
  std::span<const Command> commands;
};

}  // namespace cairn
