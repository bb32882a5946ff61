// The hash commands that take FIELDS numfields field ...: deadlines of fields, and reads and writes
// that change them.
#include <cstdint>
#include <optional>
#include <span>

#include "core/commands/deadlines.h"
#include "core/commands/families.h"
#include "core/commands/text.h"
#include "core/types/hash.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

using Words = std::span<const std::string_view>;

constexpr Deadline kLatestFieldDeadline = (Deadline{1} << 46) - 1;

// What a reply says of each field.
constexpr int64_t kNoField = -2;
constexpr int64_t kNoDeadline = -1;
constexpr int64_t kRefused = 0;
constexpr int64_t kChanged = 1;
constexpr int64_t kDeleted = 2;

Result<Deadline> ToFieldDeadline(std::string_view text, TimeForm form, Deadline now,
                                 std::string_view command) {
  const int64_t time = TRY(ToInt64(text));
  if (time < 0) return Error("ERR invalid expire time, must be >= 0");
  const Deadline deadline = TRY(ToDeadline(time, form, now, command));
  if (deadline > kLatestFieldDeadline) return InvalidExpireTime(command);
  return deadline;
}

// For commands that have no options.
Result<Words> ParseOnlyFields(Args args) {
  if (!args.Take("FIELDS"))
    return Error("ERR Mandatory argument FIELDS is missing or not at the right position");
  const size_t count = TRY(args.AtLeast(1, Error("ERR Number of fields must be a positive integer")));
  if (count != args.size()) return Error("ERR The `numfields` parameter must match the number of arguments");
  return args.rest();
}

// Commands word the same mistakes differently.
struct FieldErrors {
  Error bad_count;
  Error nothing_follows;
  size_t least_following;
};

// For commands whose options may come before or after the fields, each of which is `width` arguments.
// `take_option` returns whether it knew the next argument.
template <typename TakeOption>
Result<Words> ParseFieldsAndOptions(Args args, size_t width, const FieldErrors& errors,
                                    const TakeOption& take_option) {
  Words fields;
  while (!args.empty()) {
    if (!args.Take("FIELDS")) {
      if (!TRY(take_option(args))) return Error::Format("ERR unknown argument: {}", UpToNul(args[0]));
      continue;
    }
    if (!fields.empty()) return Error("ERR FIELDS keyword specified multiple times");
    if (args.size() < errors.least_following) return errors.nothing_follows;
    const size_t count = TRY(args.Between(1, INT32_MAX, errors.bad_count));
    if (count * width > args.size()) return Error("ERR wrong number of arguments");
    fields = args.Next(count * width);
  }
  if (fields.empty()) return Error("ERR missing FIELDS argument");
  return fields;
}

// [EX seconds | PX milliseconds | EXAT time | PXAT time | word], at most once.
struct FieldExpiry {
  Result<bool> Take(Args& args, Deadline now) {
    const std::optional<TimeForm> form = TimeFormNamed(args[0]);
    if (!form && !IsWord(args[0], word)) return false;
    if (deadline || has_word) {
      return Error::Format("ERR Only one of EX, PX, EXAT, PXAT or {} arguments can be specified", word);
    }
    args.Next();
    if (!form) return has_word = true;
    if (args.empty()) return Error("ERR missing expire time");
    deadline = TRY(ToFieldDeadline(args.Next(), *form, now, command));
    return true;
  }

  std::string_view command;
  std::string_view word;
  std::optional<Deadline> deadline;
  bool has_word = false;
};

// Gives fields one deadline, or none, or deletes them if the time has come.
class DeadlineChange {
 public:
  DeadlineChange(Hash& hash, Deadline deadline)
      : hash_(hash), deadline_(deadline), deletes_(hash.key().transaction().IsDue(deadline)) {}

  // `name` is the command's own copy of the field's name.
  int64_t Apply(std::string_view name, const Item& field) {
    if (deadline_ == kNever && field.deadline == kNever) return kNoDeadline;
    changed_ = true;
    deletes_ ? void(hash_.Erase(name)) : hash_.SetDeadline(field, deadline_);
    return deletes_ ? kDeleted : kChanged;
  }

  void Notify() const {
    if (changed_) hash_.Notify(deletes_ ? "hdel" : deadline_ == kNever ? "hpersist" : "hexpire");
  }

 private:
  Hash& hash_;
  Deadline deadline_;
  bool deletes_;
  bool changed_ = false;
};

void ReplyAndChange(Hash& hash, Words names, Deadline deadline, DeadlineCondition condition, Reply& reply) {
  DeadlineChange change(hash, deadline);
  reply.Array(names.size());
  for (const std::string_view name : names) {
    if (const std::optional<Item> field = hash.Find(name)) {
      reply.Integer(condition.Allows(field->deadline, deadline) ? change.Apply(name, *field) : kRefused);
    } else {
      reply.Integer(kNoField);
    }
  }
  change.Notify();
}

void ReadAndChange(Hash& hash, Words names, std::optional<Deadline> deadline, Reply& reply) {
  const Reply::Mark start = reply.mark();
  const auto read = [&](DeadlineChange* change) {
    reply.Array(names.size());
    for (const std::string_view name : names) {
      const std::optional<Item> field = hash.Find(name);
      field ? reply.Bulk(field->value) : reply.Null();
      if (reply.overflowed()) return;
      if (field && change != nullptr) change->Apply(name, *field);
    }
  };
  // A field that is named twice is gone the second time, so each changes as it is read, after a trial
  // if that is needed.
  const bool may_overflow =
      hash.stored().is_tree() && hash.key().entry()->data_bytes() > Reply::kMaxBytes / 2;
  if (!deadline || may_overflow) {
    read(nullptr);
    if (!deadline || reply.overflowed()) return;
    reply.Rewind(start);
  }
  DeadlineChange change(hash, *deadline);
  read(&change);
  change.Notify();
}

template <TimeForm kForm>
Status Expire(Args args, Transaction& store, Reply& reply) {
  constexpr std::string_view kNames[] = {"hexpire", "hpexpire", "hexpireat", "hpexpireat"};
  constexpr FieldErrors kErrors{Error("ERR Parameter `numFields` should be greater than 0"),
                                Error("ERR FIELDS requires at least numfields and one field argument"), 2};
  Hash hash = TRY(Hash::Open(store, args.Next()));
  const Deadline deadline =
      TRY(ToFieldDeadline(args.Next(), kForm, store.now(), kNames[static_cast<size_t>(kForm)]));
  DeadlineCondition condition;
  const auto take_option = [&](Args& rest) -> Result<bool> { return condition.Take(rest); };
  const Words names = TRY(ParseFieldsAndOptions(args, 1, kErrors, take_option));
  if (condition.nx + condition.xx + condition.gt + condition.lt > 1) {
    return Error("ERR Multiple condition flags specified");
  }
  ReplyAndChange(hash, names, deadline, condition, reply);
  return {};
}

Status Persist(Args args, Transaction& store, Reply& reply) {
  Hash hash = TRY(Hash::Open(store, args.Next()));
  ReplyAndChange(hash, TRY(ParseOnlyFields(args)), kNever, {}, reply);
  return {};
}

template <TimeForm kForm>
Status TellDeadlines(Args args, Transaction& store, Reply& reply) {
  const Hash hash = TRY(Hash::Open(store, args.Next()));
  const Words names = TRY(ParseOnlyFields(args));
  reply.Array(names.size());
  for (const std::string_view name : names) {
    const std::optional<Item> field = hash.Find(name);
    if (!field || field->deadline == kNever) {
      reply.Integer(field ? kNoDeadline : kNoField);
      continue;
    }
    // Unlike a key's, a field's time is rounded up.
    const int64_t millis = field->deadline - (IsRelative(kForm) ? store.now() : 0);
    reply.Integer(InSeconds(kForm) ? (millis + 999) / 1000 : millis);
  }
  return {};
}

Status GetAndDelete(Args args, Transaction& store, Reply& reply) {
  Hash hash = TRY(Hash::Open(store, args.Next()));
  ReadAndChange(hash, TRY(ParseOnlyFields(args)), store.now(), reply);
  return {};
}

constexpr Error kBadFieldCount("ERR invalid number of fields");

Status GetAndExpire(Args args, Transaction& store, Reply& reply) {
  constexpr FieldErrors kErrors{kBadFieldCount, Error("ERR wrong number of arguments for 'hgetex' command"),
                                1};
  Hash hash = TRY(Hash::Open(store, args.Next()));
  FieldExpiry expiry{.command = "hgetex", .word = "PERSIST"};
  const auto take_option = [&](Args& rest) { return expiry.Take(rest, store.now()); };
  const Words names = TRY(ParseFieldsAndOptions(args, 1, kErrors, take_option));
  ReadAndChange(hash, names, expiry.has_word ? kNever : expiry.deadline, reply);
  return {};
}

Status SetAndExpire(Args args, Transaction& store, Reply& reply) {
  constexpr FieldErrors kErrors{kBadFieldCount, Error("ERR wrong number of arguments for 'hsetex' command"),
                                1};
  const std::string_view name = args.Next();
  FieldExpiry expiry{.command = "hsetex", .word = "KEEPTTL"};
  std::optional<bool> must_exist;
  const auto take_option = [&](Args& rest) -> Result<bool> {
    const bool fxx = rest.Take("FXX");
    if (!fxx && !rest.Take("FNX")) return expiry.Take(rest, store.now());
    if (must_exist) return Error("ERR Only one of FXX or FNX arguments can be specified");
    must_exist = fxx;
    return true;
  };
  const Words pairs = TRY(ParseFieldsAndOptions(args, 2, kErrors, take_option));
  Hash hash = TRY(Hash::Open(store, name));
  for (size_t i = 0; must_exist && i < pairs.size(); i += 2) {
    if (hash.Find(pairs[i]).has_value() != *must_exist) {
      reply.Integer(0);
      return {};
    }
  }

  const Deadline deadline = expiry.deadline.value_or(kNever);
  const bool deletes = store.IsDue(deadline);
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const std::optional<Item> kept = expiry.has_word ? hash.Find(pairs[i]) : std::nullopt;
    hash.Put({pairs[i], pairs[i + 1], kept ? kept->deadline : deletes ? kNever : deadline});
  }
  hash.Notify("hset");
  for (size_t i = 0; expiry.deadline && i < pairs.size(); i += 2) {
    deletes ? void(hash.Erase(pairs[i])) : hash.key().Mention(pairs[i]);
  }
  if (expiry.deadline) hash.Notify(deletes ? "hdel" : "hexpire");
  reply.Integer(1);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "hexpire",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .item = Command::kAfterFields,
     .run = Expire<TimeForm::kSeconds>,
     .syntax = "key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire after some seconds."},
    {.name = "hpexpire",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .item = Command::kAfterFields,
     .run = Expire<TimeForm::kMillis>,
     .syntax = "key milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire after some milliseconds."},
    {.name = "hexpireat",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .item = Command::kAfterFields,
     .run = Expire<TimeForm::kUnixSeconds>,
     .syntax = "key unix-time-seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a Unix time in seconds."},
    {.name = "hpexpireat",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .item = Command::kAfterFields,
     .run = Expire<TimeForm::kUnixMillis>,
     .syntax = "key unix-time-milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a Unix time in milliseconds."},
    {.name = "hpersist",
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .item = Command::kAfterFields,
     .run = Persist,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Takes the deadlines off fields."},
    {.name = "httl",
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = Command::kAfterFields,
     .run = TellDeadlines<TimeForm::kSeconds>,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Tells the seconds that fields have left."},
    {.name = "hpttl",
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = Command::kAfterFields,
     .run = TellDeadlines<TimeForm::kMillis>,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Tells the milliseconds that fields have left."},
    {.name = "hexpiretime",
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = Command::kAfterFields,
     .run = TellDeadlines<TimeForm::kUnixSeconds>,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Tells fields' deadlines as Unix times in seconds."},
    {.name = "hpexpiretime",
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = Command::kAfterFields,
     .run = TellDeadlines<TimeForm::kUnixMillis>,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Tells fields' deadlines as Unix times in milliseconds."},
    {.name = "hgetdel",
     .arity = -5,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kAccess | kDelete)},
     .item = Command::kAfterFields,
     .run = GetAndDelete,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Reads fields and removes them."},
    {.name = "hgetex",
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .item = Command::kAfterFields,
     .run = GetAndExpire,
     .syntax = "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | "
               "PERSIST] FIELDS numfields field [field ...]",
     .summary = "Reads fields and changes their deadlines."},
    {.name = "hsetex",
     .arity = -6,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .item = Command::kAfterFields,
     .run = SetAndExpire,
     .syntax = "key [FNX | FXX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT "
               "unix-time-milliseconds | KEEPTTL] FIELDS numfields field value [field value ...]",
     .summary = "Writes fields with a deadline."},
};

}  // namespace

Family HashFieldCommands() { return {"hash", category::kHash, kCommands}; }

}  // namespace cairn
