#include "core/commands/deadlines.h"

#include <algorithm>
#include <cmath>

#include "core/commands/numbers.h"
#include "core/types/overwrite.h"

namespace cairn {
namespace {

// The largest time that a client can give would read as no deadline. So times after this one, which is
// millions of years away, are kept a millisecond early, and only the first of them is told back wrong.
constexpr Deadline kShiftedAfter = kNever / 3;

constexpr Error kNegativeTimeout("ERR timeout is negative");
constexpr Error kTimeoutTooLong("ERR timeout is out of range");

}  // namespace

std::optional<TimeForm> TimeFormNamed(std::string_view word) {
  if (IsWord(word, "EX")) return TimeForm::kSeconds;
  if (IsWord(word, "PX")) return TimeForm::kMillis;
  if (IsWord(word, "EXAT")) return TimeForm::kUnixSeconds;
  if (IsWord(word, "PXAT")) return TimeForm::kUnixMillis;
  return std::nullopt;
}

Error InvalidExpireTime(std::string_view command) {
  return Error::Format("ERR invalid expire time in '{}' command", command);
}

Result<Deadline> ToDeadline(int64_t time, TimeForm form, Deadline now, std::string_view command) {
  if (__builtin_mul_overflow(time, InSeconds(form) ? 1000 : 1, &time) ||
      __builtin_add_overflow(time, IsRelative(form) ? now : 0, &time)) {
    return InvalidExpireTime(command);
  }
  return time > kShiftedAfter ? time - 1 : time;
}

Result<Deadline> ToPositiveDeadline(std::string_view text, TimeForm form, Deadline now,
                                    std::string_view command) {
  const int64_t time = TRY(ToInt64(text));
  if (time <= 0) return InvalidExpireTime(command);
  return ToDeadline(time, form, now, command);
}

int64_t FromDeadline(Deadline deadline, TimeForm form, Deadline now) {
  if (deadline > kShiftedAfter) ++deadline;
  const int64_t millis = std::max<int64_t>(deadline - (IsRelative(form) ? now : 0), 0);
  return InSeconds(form) ? millis / 1000 + (millis % 1000 >= 500 ? 1 : 0) : millis;
}

bool ExpiryOption::Take(Args& args, std::string_view word) {
  if (!form_ && args.Take(word)) return has_word_ = true;
  if (has_word_ || args.size() < 2) return false;
  const std::optional<TimeForm> form = TimeFormNamed(args[0]);
  if (!form || (form_ && form_ != form)) return false;
  form_ = form;
  time_ = args.Next(2).back();
  return true;
}

bool DeadlineCondition::Take(Args& args) {
  if (args.Take("NX")) return nx = true;
  if (args.Take("XX")) return xx = true;
  if (args.Take("GT")) return gt = true;
  if (args.Take("LT")) return lt = true;
  return false;
}

bool ChangeDeadline(Key& key, Deadline deadline) {
  if (deadline == kNever && key.deadline() == kNever) return false;
  if (key.transaction().IsDue(deadline)) {
    DeleteAndNotify(key);
  } else {
    key.SetDeadline(deadline);
    key.Notify(EventClass::kGeneric, deadline == kNever ? "persist" : "expire");
  }
  return true;
}

Result<int64_t> TimeoutFromSeconds(std::string_view seconds, Deadline now) {
  const long double millis =
      std::ceil(TRY(ToLongDouble(seconds, Error("ERR timeout is not a float or out of range"))) * 1000);
  if (millis < 0) return kNegativeTimeout;
  if (millis > static_cast<long double>(kNever - now)) return kTimeoutTooLong;
  return static_cast<int64_t>(millis);
}

Result<int64_t> TimeoutFromMillis(std::string_view text, Deadline now) {
  const int64_t millis = TRY(ToInt64(text, Error("ERR timeout is not an integer or out of range")));
  if (millis < 0) return kNegativeTimeout;
  if (millis > kNever - now) return kTimeoutTooLong;
  return millis;
}

}  // namespace cairn
