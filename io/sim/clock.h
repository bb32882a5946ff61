// Time that moves by hand. Like all of the simulation, it belongs to one thread.
#pragma once

#include <chrono>

#include "io/clock.h"

namespace cairn::io::sim {

class Clock final : public io::Clock {
 public:
  static constexpr std::chrono::seconds kStart{1'800'000'000};

  std::chrono::microseconds Wall() const override {
    return std::chrono::floor<std::chrono::microseconds>(wall_);
  }
  // Each reading takes a little time, so that work in time slices ends. Wall time stands still.
  Duration Steady() const override { return steady_ += std::chrono::microseconds(2); }
  Duration ThreadCpu() const override { return spent_; }

  // As if a thread had been busy for that long.
  void Spend(Duration time) {
    spent_ += time;
    Advance(time);
  }
  void Advance(Duration time) {
    wall_ += time;
    steady_ += time;
  }
  void SetWall(Duration since_epoch) { wall_ = since_epoch; }

 private:
  Duration wall_ = kStart;
  mutable Duration steady_{};
  Duration spent_{};
};

}  // namespace cairn::io::sim
