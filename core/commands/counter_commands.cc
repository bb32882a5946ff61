// Strings that hold numbers.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "core/commands/deadlines.h"
#include "core/commands/families.h"
#include "core/commands/numbers.h"
#include "core/types/string.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Result<int64_t> IntegerIn(const Key& key) { return key.exists() ? ToInt64(key.Bytes()) : 0; }
Result<long double> FloatIn(const Key& key) { return key.exists() ? ToLongDouble(key.Bytes()) : 0.0L; }

void WriteNumber(Key& key, std::string_view text, std::string_view event) {
  key.SetValue(Type::kString, text, key.deadline());
  key.Notify(EventClass::kString, event);
}

Status AddInteger(std::string_view name, int64_t step, Transaction& store, Reply& reply) {
  Key key = TRY(OpenString(store, name));
  const int64_t value = TRY(IntegerIn(key));
  const int64_t sum = TRY(CheckedAdd(value, step));
  WriteNumber(key, IntegerText(sum).view(), "incrby");
  reply.Integer(sum);
  return {};
}

template <int64_t kStep>
Status Incr(Args args, Transaction& store, Reply& reply) {
  return AddInteger(args[0], kStep, store, reply);
}

Status IncrBy(Args args, Transaction& store, Reply& reply) {
  const int64_t step = TRY(ToInt64(args[1]));
  return AddInteger(args[0], step, store, reply);
}

Status DecrBy(Args args, Transaction& store, Reply& reply) {
  const int64_t step = TRY(ToInt64(args[1]));
  if (step == INT64_MIN) return Error("ERR decrement would overflow");
  return AddInteger(args[0], -step, store, reply);
}

Status IncrByFloat(Args args, Transaction& store, Reply& reply) {
  Key key = TRY(OpenString(store, args.Next()));
  const long double value = TRY(FloatIn(key));
  const long double step = TRY(ToLongDouble(args.Next()));
  const std::string sum = FormatLongDouble(TRY(CheckedAdd(value, step)));
  WriteNumber(key, sum, "incrbyfloat");
  reply.Bulk(sum);
  return {};
}

// The two kinds of arithmetic that INCREX does. A sum that overflows a Number lies outside its range as a
// Wide.
struct Integers {
  using Number = int64_t;
  __extension__ using Wide = __int128;
  static constexpr std::string_view kEvent = "incrby";

  static Result<Number> Parse(std::string_view text, std::string_view what) {
    if (const std::optional<int64_t> value = resp::ParseInteger(text)) return *value;
    return Error::Format("ERR {} is not an integer or out of range", what);
  }
  static Result<Number> Read(const Key& key) { return IntegerIn(key); }
  static std::string Format(Number value) { return std::to_string(value); }
  static void Tell(Number value, Reply& reply) { reply.Integer(value); }
  static constexpr Error kOverflow{"ERR applied increment would overflow"};
};

struct Floats {
  using Number = long double;
  using Wide = long double;
  static constexpr std::string_view kEvent = "incrbyfloat";

  static Result<Number> Parse(std::string_view text, std::string_view what) {
    if (const Result<Number> value = ToLongDouble(text); value.ok()) return value;
    return Error::Format("ERR {} is not a valid float", what);
  }
  static Result<Number> Read(const Key& key) {
    const Number value = TRY(FloatIn(key));
    if (std::isinf(value)) return Error("ERR value cannot be Infinity");
    return value;
  }
  static std::string Format(Number value) { return FormatLongDouble(value); }
  static void Tell(Number value, Reply& reply) {
    reply.resp3() ? reply.Raw(fmt::format(",{}\r\n", Format(value))) : reply.Bulk(Format(value));
  }
  static constexpr Error kOverflow{"ERR applied increment would be Infinity"};
};

struct IncrExOptions {
  static Result<IncrExOptions> Parse(Args args);

  std::optional<int64_t> integer_step;
  std::optional<long double> float_step;
  std::optional<std::string_view> lower;
  std::optional<std::string_view> upper;
  bool saturate = false;
  bool only_first_deadline = false;
  ExpiryOption expiry;
};

Result<IncrExOptions> IncrExOptions::Parse(Args args) {
  IncrExOptions options;
  while (!args.empty()) {
    const bool has_step = options.integer_step || options.float_step;
    if (!has_step && args.Take("BYINT", 1)) {
      options.integer_step = TRY(Integers::Parse(args.Next(), "Increment"));
    } else if (!has_step && args.Take("BYFLOAT", 1)) {
      options.float_step = TRY(Floats::Parse(args.Next(), "Increment"));
      if (std::isinf(*options.float_step)) return Error("ERR BYFLOAT increment cannot be Infinity");
    } else if (!options.lower && args.Take("LBOUND", 1)) {
      options.lower = args.Next();
    } else if (!options.upper && args.Take("UBOUND", 1)) {
      options.upper = args.Next();
    } else if (!options.saturate && args.Take("SATURATE")) {
      options.saturate = true;
    } else if (!options.only_first_deadline && args.Take("ENX")) {
      options.only_first_deadline = true;
    } else if (options.expiry.given() || !options.expiry.Take(args, "PERSIST")) {
      return kSyntaxError;
    }
    if (options.only_first_deadline && options.expiry.has_word()) return kSyntaxError;
  }
  return options;
}

template <typename Kind, typename Number = typename Kind::Number>
Status AddWithinBounds(std::string_view name, typename Kind::Number step, const IncrExOptions& options,
                       Transaction& store, Reply& reply) {
  using Wide = typename Kind::Wide;
  constexpr Number kLowest = std::numeric_limits<Number>::lowest();
  constexpr Number kHighest = std::numeric_limits<Number>::max();
  const Number lower = options.lower ? TRY(Kind::Parse(*options.lower, "LBOUND")) : kLowest;
  const Number upper = options.upper ? TRY(Kind::Parse(*options.upper, "UBOUND")) : kHighest;
  if (lower > upper) return Error("ERR LBOUND can't be greater than UBOUND");
  if (options.only_first_deadline && !options.expiry.has_time())
    return Error("ERR ENX flag requires an expiration");
  const Deadline deadline = TRY(options.expiry.ToDeadline(store.now(), "increx"));
  Key key = TRY(OpenString(store, name));
  const Number value = TRY(Kind::Read(key));

  const Wide sum = Wide{value} + step;
  const auto bounded = static_cast<Number>(std::clamp<Wide>(sum, lower, upper));
  const bool refused = (bounded != sum || sum < kLowest || sum > kHighest) && !options.saturate;
  const Number result = refused ? value : bounded;
  const Wide applied = Wide{result} - value;
  if (applied < kLowest || applied > kHighest) return Kind::kOverflow;
  reply.Array(2);
  Kind::Tell(result, reply);
  Kind::Tell(static_cast<Number>(applied), reply);
  if (refused) return {};

  const bool changes_deadline =
      options.expiry.given() && !(options.only_first_deadline && key.deadline() != kNever);
  if (changes_deadline && store.IsDue(deadline)) {
    DeleteAndNotify(key);
    return {};
  }
  WriteNumber(key, Kind::Format(result), Kind::kEvent);
  if (changes_deadline) ChangeDeadline(key, deadline);
  return {};
}

Status IncrEx(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const IncrExOptions options = TRY(IncrExOptions::Parse(args));
  if (options.float_step) return AddWithinBounds<Floats>(name, *options.float_step, options, store, reply);
  return AddWithinBounds<Integers>(name, options.integer_step.value_or(1), options, store, reply);
}

constexpr Command kCommands[] = {
    {.name = "decr",
     .arity = 2,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = Incr<-1>,
     .syntax = "key",
     .summary = "Takes one from an integer."},
    {.name = "decrby",
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = DecrBy,
     .syntax = "key decrement",
     .summary = "Subtracts from an integer."},
    {.name = "incr",
     .arity = 2,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = Incr<1>,
     .syntax = "key",
     .summary = "Adds one to an integer."},
    {.name = "incrby",
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = IncrBy,
     .syntax = "key increment",
     .summary = "Adds to an integer."},
    {.name = "incrbyfloat",
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = IncrByFloat,
     .syntax = "key increment",
     .summary = "Adds to a decimal number."},
    {.name = "increx",
     .arity = -2,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = IncrEx,
     .syntax =
         "key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] [EX seconds "
         "| PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST] [ENX]",
     .summary = "Adds to a number within bounds, and changes its deadline."},
};

}  // namespace

Family CounterCommands() { return {"string", category::kString, kCommands}; }

}  // namespace cairn
