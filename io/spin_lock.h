// A lock for sections of a few dozen nanoseconds. Releasing it is a plain store.
#pragma once

#include <atomic>
#include <thread>

namespace cairn::io {

// Call in a waiting loop with the number of tries so far. It gives the core away once the holder
// is likely to have been descheduled.
inline void Relax(unsigned tries) {
  constexpr unsigned kTriesBeforeYielding = 512;
  if (tries >= kTriesBeforeYielding) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

class SpinLock {
 public:
  bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void unlock() { held_.store(false, std::memory_order_release); }

  void lock() {
    for (unsigned tries = 0; !try_lock();) {
      while (held_.load(std::memory_order_relaxed)) Relax(++tries);
    }
  }

  // Gives up after a few microseconds.
  bool LockBriefly() {
    constexpr unsigned kTries = 200;
    for (unsigned tries = 0; !try_lock();) {
      while (held_.load(std::memory_order_relaxed)) {
        if (++tries == kTries) return false;
        Relax(tries);
      }
    }
    return true;
  }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace cairn::io
