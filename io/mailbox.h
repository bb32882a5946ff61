// How other threads reach a loop: tasks for it to run, and an eventfd that ends its sleep.
// Any thread may call Post() and Wake(); the rest belongs to the loop.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "io/clock.h"
#include "io/executor.h"

namespace cairn::io {

class Mailbox {
 public:
  Mailbox();
  Mailbox(const Mailbox&) = delete;
  ~Mailbox();

  void Post(Task task);
  void Wake();

  // Readable once a sleeping loop has been woken. Reading eight bytes resets it.
  int descriptor() const { return descriptor_; }
  // Around the wait. The first returns how long it may be.
  Duration BeforeSleep(Duration timeout) {
    return timeout == Duration::zero() || state_.exchange(State::kAsleep) == State::kWoken ? Duration::zero()
                                                                                           : timeout;
  }
  void AfterSleep() { state_.exchange(State::kAwake); }
  // Runs the tasks that had been posted when it began.
  void RunTasks();

 private:
  enum class State : uint8_t { kAwake, kAsleep, kWoken };

  const int descriptor_;
  std::atomic<State> state_ = State::kAwake;
  std::atomic<size_t> posted_ = 0;
  std::mutex mutex_;
  std::deque<Task> tasks_;
};

}  // namespace cairn::io
