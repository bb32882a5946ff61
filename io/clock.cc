#include "io/clock.h"

namespace cairn::io {

const Clock& SystemClock() {
  class System final : public Clock {
   public:
    std::chrono::microseconds Wall() const override {
      return std::chrono::floor<std::chrono::microseconds>(
          std::chrono::system_clock::now().time_since_epoch());
    }
    Duration Steady() const override { return std::chrono::steady_clock::now().time_since_epoch(); }
  };
  static const System clock;
  return clock;
}

}  // namespace cairn::io
