// Whether a worker that has run out of work looks again before it sleeps. Only that worker uses it.
//
// Waking a sleeper costs its client some microseconds, so with a busy client a short poll is quicker for
// both. Polls that find nothing make the next ones rarer: a quiet server hardly polls, and neither does
// one whose client needs the same core.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "io/clock.h"

namespace cairn {

class PollPolicy {
 public:
  // `received` is any count that grows with input. A poll lasts for `limit`.
  bool ShouldPoll(uint64_t received, io::Duration now, io::Duration limit) {
    if (received != received_) {
      received_ = received;
      if (ends_) rest_ /= 2;
      ends_.reset();
      if (++rested_ > rest_) ends_ = now + limit;
    }
    if (!ends_) return false;
    rested_ = 0;
    if (now < *ends_) return true;
    ends_.reset();
    rest_ = std::min(2 * rest_ + 1, kLongestRest);
    return false;
  }

 private:
  static constexpr unsigned kLongestRest = 255;

  uint64_t received_ = 0;
  std::optional<io::Duration> ends_;
  // In chances to poll that are passed up.
  unsigned rest_ = 0;
  unsigned rested_ = 0;
};

}  // namespace cairn
