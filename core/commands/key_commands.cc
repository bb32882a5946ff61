// Commands on named keys of any type.
#include <optional>

#include "core/commands/database.h"
#include "core/commands/families.h"
#include "core/types/encoding.h"
#include "core/types/overwrite.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

constexpr Error kSameKey("ERR source and destination objects are the same");

Status Del(Args args, Transaction& store, Reply& reply) {
  int64_t deleted = 0;
  for (const std::string_view name : args.rest()) {
    Key key = store.Peek(name);
    deleted += DeleteAndNotify(key) ? 1 : 0;
  }
  reply.Integer(deleted);
  return {};
}

template <Key (Transaction::*kLookUp)(std::string_view)>
Status CountPresent(Args args, Transaction& store, Reply& reply) {
  int64_t present = 0;
  for (const std::string_view name : args.rest()) present += (store.*kLookUp)(name).exists() ? 1 : 0;
  reply.Integer(present);
  return {};
}

Status TypeOfKey(Args args, Transaction& store, Reply& reply) {
  const Key key = store.Peek(args.Next());
  reply.Simple(key.exists() ? TypeName(key.type()) : "none");
  return {};
}

// Redis calls the target of a copy or a rename new, even when it replaces a key.
void NotifyReplacementIsNew(const Key& target) {
  if (target.exists()) target.Notify(EventClass::kNewKey, "new");
}

template <bool kReplaces>
Status Rename(Args args, Transaction& store, Reply& reply) {
  Key source = store.Open(args.Next());
  if (!source.exists()) return kNoSuchKey;
  Key target = store.Open(args.Next());
  const std::optional<Type> old = TypeOf(target);
  const bool moves = source.name() != target.name() && (kReplaces || !old);
  if (moves) {
    NotifyReplacementIsNew(target);
    source.MoveTo(target);
    source.Notify(EventClass::kGeneric, "rename_from");
    target.Notify(EventClass::kGeneric, "rename_to");
    NotifyOverwrite(target, old);
  }
  kReplaces ? reply.Ok() : reply.Integer(moves ? 1 : 0);
  return {};
}

Status Move(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const Database db = TRY(ToDatabase(args.Next()));
  if (db == store.db()) return kSameKey;
  Key source = store.Open(name);
  Key target = store.OpenIn(db, name);
  const bool moves = source.exists() && !target.exists();
  if (moves) {
    source.MoveTo(target);
    source.Notify(EventClass::kGeneric, "move_from");
    target.Notify(EventClass::kGeneric, "move_to");
  }
  reply.Integer(moves ? 1 : 0);
  return {};
}

Status Copy(Args args, Transaction& store, Reply& reply) {
  const std::string_view source_name = args.Next();
  const std::string_view target_name = args.Next();
  Database db = store.db();
  bool replaces = false;
  while (!args.empty()) {
    if (args.Take("REPLACE")) {
      replaces = true;
    } else if (args.Take("DB", 1)) {
      db = TRY(ToDatabase(args.Next()));
    } else {
      return kSyntaxError;
    }
  }
  if (db == store.db() && source_name == target_name) return kSameKey;
  Key source = store.Open(source_name);
  Key target = store.OpenIn(db, target_name);
  const std::optional<Type> old = TypeOf(target);
  const bool copies = source.exists() && (replaces || !old);
  if (copies) {
    NotifyReplacementIsNew(target);
    source.CopyTo(target);
    target.Notify(EventClass::kGeneric, "copy_to");
    NotifyOverwrite(target, old);
  }
  reply.Integer(copies ? 1 : 0);
  return {};
}

void TellEncoding(const Key& key, Reply& reply) { reply.Bulk(RedisEncodingOf(key)); }
void TellUses(const Key& key, Reply& reply) { reply.Integer(key.mark().uses()); }
void TellIdleTime(const Key& key, Reply& reply) {
  reply.Integer(key.mark().IdleSeconds(key.transaction().now() / 1000));
}
// No two keys hold the same entry.
void TellReferences(const Key&, Reply& reply) { reply.Integer(1); }

template <void (*kTell)(const Key&, Reply&)>
Status Object(Args args, Transaction& store, Reply& reply) {
  const Key key = store.Peek(args.Next());
  key.exists() ? kTell(key, reply) : reply.Null();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "copy",
     .arity = -3,
     .flags = kWrite | kDenyOom | kNameOnly,
     .keys = {Keys::At(1, kRO | kAccess), Keys::At(2, kOW | kUpdate)},
     .run = Copy,
     .syntax = "source destination [DB destination-db] [REPLACE]",
     .summary = "Copies a key, with its deadline."},
    {.name = "del",
     .arity = -2,
     .flags = kWrite | kNameOnly | kOnlyDeletes,
     .keys = {Keys::Range(1, -1, 1, kRM | kDelete)},
     .run = Del,
     .syntax = "key [key ...]",
     .summary = "Deletes keys."},
    {.name = "exists",
     .arity = -2,
     .flags = kReadOnly | kFast | kNameOnly,
     .keys = {Keys::Range(1, -1, 1, kRO)},
     .run = CountPresent<&Transaction::Peek>,
     .syntax = "key [key ...]",
     .summary = "Counts those of the keys that exist."},
    {.name = "move",
     .arity = 3,
     .flags = kWrite | kFast | kNameOnly,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = Move,
     .syntax = "key db",
     .summary = "Moves a key to another database, if it is missing there."},
    {.name = "object|encoding",
     .arity = 3,
     .flags = kReadOnly,
     .keys = {Keys::At(2, kRO)},
     .run = Object<TellEncoding>,
     .syntax = "key",
     .summary = "Names the encoding that Redis would give the value."},
    {.name = "object|freq",
     .arity = 3,
     .flags = kReadOnly | kNameOnly,
     .keys = {Keys::At(2, kRO)},
     .run = Object<TellUses>,
     .syntax = "key",
     .summary = "Tells how much a key is used, from 0 to 15."},
    {.name = "object|idletime",
     .arity = 3,
     .flags = kReadOnly | kNameOnly,
     .keys = {Keys::At(2, kRO)},
     .run = Object<TellIdleTime>,
     .syntax = "key",
     .summary = "Tells the seconds since a key was used."},
    {.name = "object|refcount",
     .arity = 3,
     .flags = kReadOnly | kNameOnly,
     .keys = {Keys::At(2, kRO)},
     .run = Object<TellReferences>,
     .syntax = "key",
     .summary = "Counts the keys that hold the value, which is always one."},
    {.name = "rename",
     .arity = 3,
     .flags = kWrite | kNameOnly,
     .keys = {Keys::At(1, kRW | kAccess | kDelete), Keys::At(2, kOW | kUpdate)},
     .run = Rename<true>,
     .syntax = "key newkey",
     .summary = "Renames a key, replacing any that has the name."},
    {.name = "renamenx",
     .arity = 3,
     .flags = kWrite | kFast | kNameOnly,
     .keys = {Keys::At(1, kRW | kAccess | kDelete), Keys::At(2, kOW | kInsert)},
     .run = Rename<false>,
     .syntax = "key newkey",
     .summary = "Renames a key if the new name is free."},
    {.name = "touch",
     .arity = -2,
     .flags = kReadOnly | kFast | kNameOnly,
     .keys = {Keys::Range(1, -1, 1, kRO)},
     .run = CountPresent<&Transaction::Open>,
     .syntax = "key [key ...]",
     .summary = "Marks keys as used, and counts those that exist."},
    {.name = "type",
     .arity = 2,
     .flags = kReadOnly | kFast | kNameOnly,
     .keys = {Keys::At(1, kRO)},
     .run = TypeOfKey,
     .syntax = "key",
     .summary = "Names the type of a key's value."},
    {.name = "unlink",
     .arity = -2,
     .flags = kWrite | kFast | kNameOnly | kOnlyDeletes,
     .keys = {Keys::Range(1, -1, 1, kRM | kDelete)},
     .run = Del,
     .syntax = "key [key ...]",
     .summary = "Deletes keys, as DEL does."},
};

}  // namespace

Family KeyCommands() { return {"generic", category::kKeyspace, kCommands}; }

}  // namespace cairn
