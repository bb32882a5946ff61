// A value that any thread may copy or change, under a lock that is held only briefly.
#pragma once

#include <mutex>

#include "io/spin_lock.h"

namespace cairn {

template <typename T>
class Guarded {
 public:
  T Get() const {
    const std::lock_guard lock(lock_);
    return value_;
  }
  template <typename Change>
  void Update(const Change& change) {
    const std::lock_guard lock(lock_);
    change(value_);
  }

 private:
  mutable io::SpinLock lock_;
  T value_;
};

}  // namespace cairn
