#include "io/clock.h"

#include <ctime>

namespace cairn::io {

const Clock& SystemClock() {
  class System final : public Clock {
   public:
    std::chrono::microseconds Wall() const override {
      return std::chrono::floor<std::chrono::microseconds>(
          std::chrono::system_clock::now().time_since_epoch());
    }
    Duration Steady() const override { return std::chrono::steady_clock::now().time_since_epoch(); }
    Duration ThreadCpu() const override {
      timespec time{};
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
      return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
    }
  };
  static const System clock;
  return clock;
}

}  // namespace cairn::io
