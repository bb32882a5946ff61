// How often and how lately a key was used, in the 16 spare bits of its index slot.
#pragma once

#include <algorithm>
#include <cstdint>

namespace cairn {

class UsageMark {
 public:
  static constexpr unsigned kMaxUses = 15;

  constexpr UsageMark() = default;
  constexpr explicit UsageMark(uint16_t bits) : bits_(bits) {}
  // `seconds` is Unix time, here and below.
  static constexpr UsageMark At(int64_t seconds) {
    return UsageMark(static_cast<uint16_t>(seconds % kTimes));
  }

  constexpr uint16_t bits() const { return bits_; }
  constexpr unsigned uses() const { return bits_ >> kUsesShift; }

  constexpr UsageMark WithUses(unsigned uses) const {
    return UsageMark(static_cast<uint16_t>(std::min(uses, kMaxUses) << kUsesShift | (bits_ & kTimeMask)));
  }
  // `now` comes from At().
  constexpr UsageMark Used(UsageMark now) const { return now.WithUses(uses() + 1); }

  // Exact to the second up to kFineSeconds, then to that many seconds, and at most about 18 days.
  constexpr int64_t IdleSeconds(int64_t seconds) const {
    const int64_t time = bits_ % kTimes;
    if ((bits_ & kCoarse) != 0) return (seconds / kFineSeconds - time) % kTimes * kFineSeconds;
    // Another worker's clock may be a little ahead of this one's.
    return std::max<int64_t>(0, (seconds - time + kSkew) % kTimes - kSkew);
  }
  constexpr UsageMark WithIdleSeconds(int64_t idle, int64_t seconds) const {
    const int64_t coarse = (seconds - std::min(idle, kMaxIdle)) / kFineSeconds % kTimes | kCoarse;
    return (idle < kFineSeconds ? At(seconds - idle) : UsageMark(static_cast<uint16_t>(coarse)))
        .WithUses(uses());
  }
  // The times wrap around, so every mark must be replaced by this once every kAgingSeconds.
  constexpr UsageMark Aged(int64_t seconds) const { return WithIdleSeconds(IdleSeconds(seconds), seconds); }

  static constexpr int64_t kFineSeconds = 1024;
  static constexpr int64_t kAgingSeconds = 600;

 private:
  static constexpr int64_t kTimes = 2048;
  static constexpr int64_t kSkew = 16;
  static constexpr int64_t kMaxIdle = 1536 * kFineSeconds;
  static constexpr uint16_t kCoarse = 1 << 11;
  static constexpr unsigned kUsesShift = 12;
  static constexpr uint16_t kTimeMask = (1 << kUsesShift) - 1;

  uint16_t bits_ = 0;
};

}  // namespace cairn
