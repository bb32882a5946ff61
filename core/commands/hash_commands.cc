#include <cmath>
#include <optional>
#include <string>

#include "core/commands/families.h"
#include "core/commands/member_commands.h"
#include "core/commands/numbers.h"
#include "core/commands/scan_options.h"
#include "core/types/glob.h"
#include "core/types/hash.h"
#include "core/types/ordered_scan.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

// Returns how many fields are new.
Result<int64_t> PutPairs(std::string_view command, Args args, Transaction& store) {
  if (args.size() % 2 == 0) return WrongArity(command);
  Hash hash = TRY(Hash::Open(store, args.Next()));
  const size_t added = hash.PutPairs(args.rest());
  hash.Notify("hset");
  return static_cast<int64_t>(added);
}

Status Set(Args args, Transaction& store, Reply& reply) {
  reply.Integer(TRY(PutPairs("hset", args, store)));
  return {};
}

Status SetMany(Args args, Transaction& store, Reply& reply) {
  TRY(PutPairs("hmset", args, store));
  reply.Ok();
  return {};
}

Status SetIfMissing(Args args, Transaction& store, Reply& reply) {
  Hash hash = TRY(Hash::Open(store, args[0]));
  const bool missing = !hash.Find(args[1]);
  if (missing) {
    hash.Put({args[1], args[2]});
    hash.Notify("hset");
  }
  reply.Integer(missing ? 1 : 0);
  return {};
}

template <bool kMany>
Status Get(Args args, Transaction& store, Reply& reply) {
  const Hash hash = TRY(Hash::Open(store, args.Next()));
  if (kMany) reply.Array(args.size());
  for (const std::string_view name : args.rest()) {
    const std::optional<Item> field = hash.Find(name);
    field ? reply.Bulk(field->value) : reply.Null();
    if (kMany && reply.overflowed()) break;
  }
  return {};
}

Status Exists(Args args, Transaction& store, Reply& reply) {
  reply.Integer(TRY(Hash::Open(store, args[0])).Find(args[1]) ? 1 : 0);
  return {};
}

Status ValueLength(Args args, Transaction& store, Reply& reply) {
  const std::optional<Item> field = TRY(Hash::Open(store, args[0])).Find(args[1]);
  reply.Integer(field ? std::ssize(field->value) : 0);
  return {};
}

Status Length(Args args, Transaction& store, Reply& reply) {
  reply.Integer(static_cast<int64_t>(TRY(Hash::Open(store, args[0])).Settled().size()));
  return {};
}

Status Delete(Args args, Transaction& store, Reply& reply) {
  Hash hash = TRY(Hash::Open(store, args.Next()));
  EraseNamed(hash, args, "hdel", reply);
  return {};
}

enum class Part : uint8_t { kNames, kValues, kBoth };

template <Part kPart>
Status GetAll(Args args, Transaction& store, Reply& reply) {
  Hash hash = TRY(Hash::Open(store, args[0]));
  const Collection& fields = hash.Settled();
  kPart == Part::kBoth ? reply.Map(fields.size()) : reply.Array(fields.size());
  fields.ForEach([&](const Item& field) {
    if (kPart != Part::kValues) reply.Bulk(field.key);
    if (kPart != Part::kNames) reply.Bulk(field.value);
    return !reply.overflowed();
  });
  return {};
}

Status IncrementBy(Args args, Transaction& store, Reply& reply) {
  const int64_t step = TRY(ToInt64(args[2]));
  Hash hash = TRY(Hash::Open(store, args[0]));
  const Item old = hash.Find(args[1]).value_or(Item{.value = "0"});
  const int64_t value = TRY(ToInt64(old.value, Error("ERR hash value is not an integer")));
  const int64_t sum = TRY(CheckedAdd(value, step));
  hash.Put({args[1], IntegerText(sum).view(), old.deadline});
  hash.Notify("hincrby");
  reply.Integer(sum);
  return {};
}

Status IncrementByFloat(Args args, Transaction& store, Reply& reply) {
  const long double step = TRY(ToLongDouble(args[2]));
  if (std::isinf(step)) return Error("ERR value is NaN or Infinity");
  Hash hash = TRY(Hash::Open(store, args[0]));
  const Item old = hash.Find(args[1]).value_or(Item{.value = "0"});
  const long double value = TRY(ToLongDouble(old.value, Error("ERR hash value is not a float")));
  const std::string sum = FormatLongDouble(TRY(CheckedAdd(value, step)));
  hash.Put({args[1], sum, old.deadline});
  hash.Notify("hincrbyfloat");
  reply.Bulk(sum);
  return {};
}

Status RandomField(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const RandomPicks picks = TRY(RandomPicks::Parse(args, "WITHVALUES", ItemWriter::With::kValue));
  Hash hash = TRY(Hash::Open(store, name));
  picks.ReplyFrom(hash.Settled(), reply);
  return {};
}

Status Scan(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const uint64_t cursor = TRY(ToCursor(args.Next()));
  const Hash hash = TRY(Hash::Open(store, name));
  const ScanOptions options =
      hash.exists() ? TRY(ScanOptions::Parse(args, ScanOptions::Of::kFields)) : ScanOptions();

  const Reply::Mark start = reply.mark();
  size_t elements = 0;
  const std::string prefix = GlobPrefix(options.pattern.value_or(""));
  const uint64_t next = ScanHash(hash, cursor, options.count, prefix, [&](const Item& field) {
    if (!options.Matches(field.key)) return;
    reply.Bulk(field.key);
    if (!options.no_values) reply.Bulk(field.value);
    elements += options.no_values ? 1 : 2;
  });
  FinishScanReply(reply, start, next, elements);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "hset",
     .arity = -4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .item = 2,
     .run = Set,
     .syntax = "key field value [field value ...]",
     .summary = "Writes fields of a hash."},
    {.name = "hmset",
     .arity = -4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .item = 2,
     .run = SetMany,
     .syntax = "key field value [field value ...]",
     .summary = "Writes fields of a hash and answers OK."},
    {.name = "hsetnx",
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kInsert)},
     .item = 2,
     .run = SetIfMissing,
     .syntax = "key field value",
     .summary = "Writes a field unless the hash has it."},
    {.name = "hget",
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = Get<false>,
     .syntax = "key field",
     .summary = "Reads a field of a hash."},
    {.name = "hmget",
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = Get<true>,
     .syntax = "key field [field ...]",
     .summary = "Reads several fields of a hash."},
    {.name = "hexists",
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO)},
     .item = 2,
     .run = Exists,
     .syntax = "key field",
     .summary = "Tells whether a hash has a field."},
    {.name = "hstrlen",
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO)},
     .item = 2,
     .run = ValueLength,
     .syntax = "key field",
     .summary = "Measures a field's value in bytes."},
    {.name = "hlen",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO)},
     .run = Length,
     .syntax = "key",
     .summary = "Counts a hash's fields."},
    {.name = "hdel",
     .arity = -3,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .item = 2,
     .run = Delete,
     .syntax = "key field [field ...]",
     .summary = "Removes fields from a hash."},
    {.name = "hgetall",
     .arity = 2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = GetAll<Part::kBoth>,
     .syntax = "key",
     .summary = "Lists a hash's fields with their values."},
    {.name = "hkeys",
     .arity = 2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = GetAll<Part::kNames>,
     .syntax = "key",
     .summary = "Lists a hash's fields."},
    {.name = "hvals",
     .arity = 2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = GetAll<Part::kValues>,
     .syntax = "key",
     .summary = "Lists a hash's values."},
    {.name = "hincrby",
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .item = 2,
     .run = IncrementBy,
     .syntax = "key field increment",
     .summary = "Adds an integer to a field."},
    {.name = "hincrbyfloat",
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .item = 2,
     .run = IncrementByFloat,
     .syntax = "key field increment",
     .summary = "Adds a real number to a field."},
    {.name = "hrandfield",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = RandomField,
     .syntax = "key [count [WITHVALUES]]",
     .summary = "Picks random fields of a hash."},
    {.name = "hscan",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Scan,
     .syntax = "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     .summary = "Walks a hash in steps."},
};

}  // namespace

Family HashCommands() { return {"hash", category::kHash, kCommands}; }

}  // namespace cairn
