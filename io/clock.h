// Time, behind an interface so that a test can move it. Any thread may read a clock.
#pragma once

#include <chrono>
#include <cstdint>

namespace cairn::io {

using Duration = std::chrono::nanoseconds;

class Clock {
 public:
  virtual ~Clock() = default;

  // Wall time since the Unix epoch. It may jump in either direction.
  virtual std::chrono::microseconds Wall() const = 0;
  // Time since an arbitrary start. It never goes back.
  virtual Duration Steady() const = 0;
  // How long the calling thread has run, in the kernel too. It takes a system call.
  virtual Duration ThreadCpu() const = 0;

  int64_t UnixMillis() const { return std::chrono::floor<std::chrono::milliseconds>(Wall()).count(); }
};

const Clock& SystemClock();

}  // namespace cairn::io
