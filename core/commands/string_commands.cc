// Reading and writing whole strings.
#include <xxhash.h>

#include <optional>
#include <string>

#include "core/commands/deadlines.h"
#include "core/commands/families.h"
#include "core/commands/text.h"
#include "core/types/string.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

std::string DigestOf(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

// IFEQ, IFNE, IFDEQ or IFDNE, with its operand.
struct Comparison {
  static std::optional<Comparison> Parse(std::string_view word, std::string_view operand) {
    if (IsWord(word, "IFEQ")) return Comparison{.by_digest = false, .equal = true, .operand = operand};
    if (IsWord(word, "IFNE")) return Comparison{.by_digest = false, .equal = false, .operand = operand};
    if (IsWord(word, "IFDEQ")) return Comparison{.by_digest = true, .equal = true, .operand = operand};
    if (IsWord(word, "IFDNE")) return Comparison{.by_digest = true, .equal = false, .operand = operand};
    return std::nullopt;
  }

  // A missing key differs from everything.
  Result<bool> HoldsFor(const Key& key) const {
    if (!key.exists()) return !equal;
    if (!by_digest) return (key.Bytes() == operand) == equal;
    if (operand.size() != 16) return Error("ERR must be exactly 16 hexadecimal characters");
    return (DigestOf(key.Bytes()) == LowerCase(operand)) == equal;
  }

  bool by_digest = false;
  bool equal = false;
  std::string_view operand;
};

// The options that SET and MSETEX share.
struct WriteOptions {
  bool Take(Args& args) {
    if (!xx && args.Take("NX")) return nx = true;
    if (!nx && args.Take("XX")) return xx = true;
    return expiry.Take(args, "KEEPTTL");
  }
  bool Allows(const Key& key) const { return key.exists() ? !nx : !xx; }
  bool keeps_deadline() const { return expiry.has_word(); }

  bool nx = false;
  bool xx = false;
  ExpiryOption expiry;
};

struct SetOptions : WriteOptions {
  static Result<SetOptions> Parse(Args args) {
    SetOptions options;
    while (!args.empty()) {
      if (args.Take("GET")) {
        options.get = true;
      } else if (!options.Take(args) && !options.TakeComparison(args)) {
        return kSyntaxError;
      }
    }
    return options;
  }

  bool TakeComparison(Args& args) {
    if (nx || xx || args.size() < 2) return false;
    const std::optional<Comparison> next = Comparison::Parse(args[0], args[1]);
    if (!next) return false;
    if (comparison && (comparison->by_digest != next->by_digest || comparison->equal != next->equal))
      return false;
    comparison = next;
    args.Next(2);
    return true;
  }

  bool get = false;
  std::optional<Comparison> comparison;
};

void Write(Key& key, std::string_view value, Deadline deadline = kNever) {
  OverwriteWithString(key, value, deadline);
  key.Notify(EventClass::kString, "set");
}

void WriteExpiring(Key& key, std::string_view value, Deadline deadline) {
  if (!key.transaction().IsDue(deadline)) {
    Write(key, value, deadline);
    key.Notify(EventClass::kGeneric, "expire");
  } else {
    DeleteAndNotify(key);
  }
}

Status Get(Args args, Transaction& store, Reply& reply) {
  ReplyWithString(TRY(OpenString(store, args.Next())), reply);
  return {};
}

// Not inlined, so that a plain SET sets up no frame for it.
[[gnu::noinline]] Status SetWithOptions(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const std::string_view value = args.Next();
  const SetOptions options = TRY(SetOptions::Parse(args));
  const Deadline deadline = TRY(options.expiry.ToDeadline(store.now(), "set"));
  Key key = store.Open(name);
  if ((options.get || options.comparison) && key.IsOtherThan(Type::kString)) return kWrongType;
  bool allowed = options.Allows(key);
  if (allowed && options.comparison) allowed = TRY(options.comparison->HoldsFor(key));

  if (options.get) {
    ReplyWithString(key, reply);
  } else {
    allowed ? reply.Ok() : reply.Null();
  }
  if (!allowed) return {};
  if (options.expiry.has_time()) {
    WriteExpiring(key, value, deadline);
  } else {
    Write(key, value, options.keeps_deadline() ? key.deadline() : kNever);
  }
  return {};
}

Status Set(Args args, Transaction& store, Reply& reply) {
  if (args.size() > 2) return SetWithOptions(args, store, reply);
  Key key = store.Open(args[0]);
  Write(key, args[1]);
  reply.Ok();
  return {};
}

Status SetNx(Args args, Transaction& store, Reply& reply) {
  Key key = store.Open(args.Next());
  const bool missing = !key.exists();
  if (missing) Write(key, args.Next());
  reply.Integer(missing ? 1 : 0);
  return {};
}

template <TimeForm kForm>
Status SetEx(Args args, Transaction& store, Reply& reply) {
  const Deadline deadline =
      TRY(ToPositiveDeadline(args[1], kForm, store.now(), InSeconds(kForm) ? "setex" : "psetex"));
  Key key = store.Open(args[0]);
  WriteExpiring(key, args[2], deadline);
  reply.Ok();
  return {};
}

Status GetSet(Args args, Transaction& store, Reply& reply) {
  Key key = TRY(OpenString(store, args.Next()));
  ReplyWithString(key, reply);
  Write(key, args.Next());
  return {};
}

Status GetDel(Args args, Transaction& store, Reply& reply) {
  Key key = TRY(OpenString(store, args.Next()));
  ReplyWithString(key, reply);
  DeleteAndNotify(key);
  return {};
}

Status GetEx(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  ExpiryOption expiry;
  while (!args.empty()) {
    if (!expiry.Take(args, "PERSIST")) return kSyntaxError;
  }
  Key key = TRY(OpenString(store, name));
  if (!key.exists()) {
    reply.Null();
    return {};
  }
  const Deadline deadline = TRY(expiry.ToDeadline(store.now(), "getex"));
  ReplyWithString(key, reply);
  if (expiry.given()) ChangeDeadline(key, deadline);
  return {};
}

Status DelEx(Args args, Transaction& store, Reply& reply) {
  if (args.size() != 1 && args.size() != 3) return WrongArity("delex");
  Key key = store.Open(args.Next());
  bool allowed = true;
  if (key.exists() && !args.empty()) {
    if (key.type() != Type::kString)
      return Error("ERR Key should be of string type if conditions are specified");
    const std::optional<Comparison> comparison = Comparison::Parse(args[0], args[1]);
    if (!comparison) return Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    allowed = TRY(comparison->HoldsFor(key));
  }
  reply.Integer(allowed && DeleteAndNotify(key) ? 1 : 0);
  return {};
}

Status Digest(Args args, Transaction& store, Reply& reply) {
  const Key key = TRY(OpenString(store, args.Next()));
  key.exists() ? reply.Bulk(DigestOf(key.Bytes())) : reply.Null();
  return {};
}

Status MGet(Args args, Transaction& store, Reply& reply) {
  reply.Array(args.size());
  for (const std::string_view name : args.rest()) {
    const Key key = store.Open(name);
    key.IsOtherThan(Type::kString) ? reply.Null() : ReplyWithString(key, reply);
  }
  return {};
}

// Writes all the pairs of name and value, or none.
bool WritePairs(Args pairs, const WriteOptions& options, Deadline deadline, Transaction& store) {
  for (size_t i = 0; (options.nx || options.xx) && i < pairs.size(); i += 2) {
    if (!options.Allows(store.Open(pairs[i]))) return false;
  }
  while (!pairs.empty()) {
    Key key = store.Open(pairs.Next());
    OverwriteWithString(key, pairs.Next(), options.keeps_deadline() ? key.deadline() : deadline);
    if (deadline != kNever) key.Notify(EventClass::kGeneric, "expire");
    key.Notify(EventClass::kString, "set");
  }
  return true;
}

Status MSet(Args args, Transaction& store, Reply& reply) {
  if (args.size() % 2 != 0) return WrongArity("mset");
  WritePairs(args, {}, kNever, store);
  reply.Ok();
  return {};
}

Status MSetNx(Args args, Transaction& store, Reply& reply) {
  if (args.size() % 2 != 0) return WrongArity("msetnx");
  reply.Integer(WritePairs(args, {.nx = true}, kNever, store) ? 1 : 0);
  return {};
}

Status MSetEx(Args args, Transaction& store, Reply& reply) {
  const size_t count = TRY(args.Between(1, INT32_MAX, Error("ERR invalid numkeys value")));
  if (2 * count > args.size()) return Error("ERR wrong number of key-value pairs");
  const Args pairs(args.Next(2 * count));
  WriteOptions options;
  while (!args.empty()) {
    if (!options.Take(args)) return kSyntaxError;
  }
  const Deadline deadline = TRY(options.expiry.ToDeadline(store.now(), "msetex"));
  reply.Integer(WritePairs(pairs, options, deadline, store) ? 1 : 0);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "delex",
     .arity = -2,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete | kVariable)},
     .run = DelEx,
     .syntax = "key [IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest]",
     .summary = "Deletes a key, if its string or digest compares as given."},
    {.name = "digest",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Digest,
     .syntax = "key",
     .summary = "Gives a string's XXH3 hash in hexadecimal."},
    {.name = "get",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Get,
     .syntax = "key",
     .summary = "Reads a string."},
    {.name = "getdel",
     .arity = 2,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kAccess | kDelete)},
     .run = GetDel,
     .syntax = "key",
     .summary = "Reads a string and deletes it."},
    {.name = "getex",
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = GetEx,
     .syntax = "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | "
               "PERSIST]",
     .summary = "Reads a string and changes its deadline."},
    {.name = "getset",
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = GetSet,
     .syntax = "key value",
     .summary = "Writes a string and gives the one it replaced."},
    {.name = "mget",
     .arity = -2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::Range(1, -1, 1, kRO | kAccess)},
     .run = MGet,
     .syntax = "key [key ...]",
     .summary = "Reads several strings at one instant."},
    {.name = "mset",
     .arity = -3,
     .flags = kWrite | kDenyOom | kNameOnly,
     .keys = {Keys::Range(1, -1, 2, kOW | kUpdate)},
     .run = MSet,
     .syntax = "key value [key value ...]",
     .summary = "Writes several strings at one instant."},
    {.name = "msetex",
     .arity = -4,
     .flags = kWrite | kDenyOom | kNameOnly,
     .keys = {Keys::Counted(1, 2, kOW | kUpdate)},
     .run = MSetEx,
     .syntax = "numkeys key value [key value ...] [NX | XX] [EX seconds | PX milliseconds | EXAT "
               "unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
     .summary = "Writes several strings with one deadline, all or none."},
    {.name = "msetnx",
     .arity = -3,
     .flags = kWrite | kDenyOom | kNameOnly,
     .keys = {Keys::Range(1, -1, 2, kOW | kInsert)},
     .run = MSetNx,
     .syntax = "key value [key value ...]",
     .summary = "Writes several strings if none of the keys exists."},
    {.name = "psetex",
     .arity = 4,
     .flags = kWrite | kDenyOom | kNameOnly,
     .keys = {Keys::At(1, kOW | kUpdate)},
     .run = SetEx<TimeForm::kMillis>,
     .syntax = "key milliseconds value",
     .summary = "Writes a string that lasts so many milliseconds."},
    {.name = "set",
     .arity = -3,
     .flags = kWrite | kDenyOom | kNameOnly,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate | kVariable)},
     .run = Set,
     .syntax = "key value [NX | XX | IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE "
               "ifdne-digest] [GET] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT "
               "unix-time-milliseconds | KEEPTTL]",
     .summary = "Writes a string over whatever the key holds."},
    {.name = "setex",
     .arity = 4,
     .flags = kWrite | kDenyOom | kNameOnly,
     .keys = {Keys::At(1, kOW | kUpdate)},
     .run = SetEx<TimeForm::kSeconds>,
     .syntax = "key seconds value",
     .summary = "Writes a string that lasts so many seconds."},
    {.name = "setnx",
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast | kNameOnly,
     .keys = {Keys::At(1, kOW | kInsert)},
     .run = SetNx,
     .syntax = "key value",
     .summary = "Writes a string if the key is missing."},
};

}  // namespace

Family StringCommands() { return {"string", category::kString, kCommands}; }

}  // namespace cairn
