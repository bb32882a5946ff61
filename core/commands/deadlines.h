// Deadlines and time-outs, as commands take them and tell them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/commands/args.h"
#include "core/store/key.h"

namespace cairn {

enum class TimeForm : uint8_t { kSeconds, kMillis, kUnixSeconds, kUnixMillis };

constexpr bool InSeconds(TimeForm form) {
  return form == TimeForm::kSeconds || form == TimeForm::kUnixSeconds;
}
constexpr bool IsRelative(TimeForm form) { return form == TimeForm::kSeconds || form == TimeForm::kMillis; }

// EX, PX, EXAT or PXAT.
std::optional<TimeForm> TimeFormNamed(std::string_view word);

Error InvalidExpireTime(std::string_view command);

// May be in the past, and is never kNever. `command` is for the error.
Result<Deadline> ToDeadline(int64_t time, TimeForm form, Deadline now, std::string_view command);
// As SET takes it: an integer above zero.
Result<Deadline> ToPositiveDeadline(std::string_view text, TimeForm form, Deadline now,
                                    std::string_view command);
// As TTL and its kin tell it: to the nearest unit, and not below zero.
int64_t FromDeadline(Deadline deadline, TimeForm form, Deadline now);

// [EX seconds | PX milliseconds | EXAT time | PXAT time | word], where the word is KEEPTTL or PERSIST.
class ExpiryOption {
 public:
  // Takes the option if it comes next. It may repeat an earlier choice, but not make another.
  bool Take(Args& args, std::string_view word);

  bool given() const { return has_time() || has_word(); }
  bool has_time() const { return form_.has_value(); }
  bool has_word() const { return has_word_; }
  // kNever if it has no time.
  Result<Deadline> ToDeadline(Deadline now, std::string_view command) const {
    if (!form_) return kNever;
    return ToPositiveDeadline(time_, *form_, now, command);
  }

 private:
  std::optional<TimeForm> form_;
  std::string_view time_;
  bool has_word_ = false;
};

// NX, XX, GT and LT.
struct DeadlineCondition {
  // Returns whether one of them came next.
  bool Take(Args& args);
  bool Allows(Deadline current, Deadline wanted) const {
    return !(nx && current != kNever) && !(xx && current == kNever) && !(gt && wanted <= current) &&
           !(lt && wanted >= current);
  }

  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;
};

// Gives an existing key a deadline, or none, or deletes it if the time has come, and tells of it.
// Returns whether that was a change.
bool ChangeDeadline(Key& key, Deadline deadline);

// Both give a time-out in milliseconds, where 0 is for ever. Only seconds may have a fraction.
Result<int64_t> TimeoutFromSeconds(std::string_view seconds, Deadline now);
Result<int64_t> TimeoutFromMillis(std::string_view text, Deadline now);

}  // namespace cairn
