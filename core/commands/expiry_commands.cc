// Setting and reading keys' deadlines.
#include "core/commands/deadlines.h"
#include "core/commands/families.h"
#include "core/commands/text.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

constexpr std::string_view ExpireCommandFor(TimeForm form) {
  if (IsRelative(form)) return InSeconds(form) ? "expire" : "pexpire";
  return InSeconds(form) ? "expireat" : "pexpireat";
}

Result<DeadlineCondition> ParseCondition(Args args) {
  DeadlineCondition condition;
  while (!args.empty()) {
    if (!condition.Take(args)) return Error::Format("ERR Unsupported option {}", UpToNul(args[0]));
  }
  if (condition.nx && (condition.xx || condition.gt || condition.lt)) {
    return Error("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (condition.gt && condition.lt) return Error("ERR GT and LT options at the same time are not compatible");
  return condition;
}

template <TimeForm kForm>
Status Expire(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const std::string_view time_text = args.Next();
  const DeadlineCondition condition = TRY(ParseCondition(args));
  const int64_t time = TRY(ToInt64(time_text));
  const Deadline deadline = TRY(ToDeadline(time, kForm, store.now(), ExpireCommandFor(kForm)));
  Key key = store.Open(name);
  const bool allowed = key.exists() && condition.Allows(key.deadline(), deadline);
  reply.Integer(allowed && ChangeDeadline(key, deadline) ? 1 : 0);
  return {};
}

Status Persist(Args args, Transaction& store, Reply& reply) {
  Key key = store.Open(args.Next());
  reply.Integer(key.exists() && ChangeDeadline(key, kNever) ? 1 : 0);
  return {};
}

template <TimeForm kForm>
Status TellDeadline(Args args, Transaction& store, Reply& reply) {
  const Key key = store.Peek(args.Next());
  if (key.deadline() == kNever) {
    reply.Integer(key.exists() ? -1 : -2);
  } else {
    reply.Integer(FromDeadline(key.deadline(), kForm, store.now()));
  }
  return {};
}

constexpr Command kCommands[] = {
    {.name = "expire",
     .arity = -3,
     .flags = kWrite | kFast | kNameOnly | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = Expire<TimeForm::kSeconds>,
     .syntax = "key seconds [NX | XX | GT | LT]",
     .summary = "Makes a key expire in so many seconds."},
    {.name = "expireat",
     .arity = -3,
     .flags = kWrite | kFast | kNameOnly | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = Expire<TimeForm::kUnixSeconds>,
     .syntax = "key unix-time-seconds [NX | XX | GT | LT]",
     .summary = "Makes a key expire at a Unix time in seconds."},
    {.name = "expiretime",
     .arity = 2,
     .flags = kReadOnly | kFast | kNameOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = TellDeadline<TimeForm::kUnixSeconds>,
     .syntax = "key",
     .summary = "Tells a key's deadline as a Unix time in seconds."},
    {.name = "persist",
     .arity = 2,
     .flags = kWrite | kFast | kNameOnly | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = Persist,
     .syntax = "key",
     .summary = "Takes away a key's deadline."},
    {.name = "pexpire",
     .arity = -3,
     .flags = kWrite | kFast | kNameOnly | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = Expire<TimeForm::kMillis>,
     .syntax = "key milliseconds [NX | XX | GT | LT]",
     .summary = "Makes a key expire in so many milliseconds."},
    {.name = "pexpireat",
     .arity = -3,
     .flags = kWrite | kFast | kNameOnly | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = Expire<TimeForm::kUnixMillis>,
     .syntax = "key unix-time-milliseconds [NX | XX | GT | LT]",
     .summary = "Makes a key expire at a Unix time in milliseconds."},
    {.name = "pexpiretime",
     .arity = 2,
     .flags = kReadOnly | kFast | kNameOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = TellDeadline<TimeForm::kUnixMillis>,
     .syntax = "key",
     .summary = "Tells a key's deadline as a Unix time in milliseconds."},
    {.name = "pttl",
     .arity = 2,
     .flags = kReadOnly | kFast | kNameOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = TellDeadline<TimeForm::kMillis>,
     .syntax = "key",
     .summary = "Tells the milliseconds that a key has left."},
    {.name = "ttl",
     .arity = 2,
     .flags = kReadOnly | kFast | kNameOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = TellDeadline<TimeForm::kSeconds>,
     .syntax = "key",
     .summary = "Tells the seconds that a key has left."},
};

}  // namespace

Family ExpiryCommands() { return {"generic", category::kKeyspace, kCommands}; }

}  // namespace cairn
