#include "io/mailbox.h"

#include <glog/logging.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace cairn::io {

Mailbox::Mailbox() : descriptor_(eventfd(0, EFD_CLOEXEC)) { PCHECK(descriptor_ >= 0) << "eventfd"; }

Mailbox::~Mailbox() { close(descriptor_); }

void Mailbox::Post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    posted_.store(tasks_.size(), std::memory_order_relaxed);
  }
  Wake();
}

void Mailbox::Wake() {
  if (state_.exchange(State::kWoken) == State::kAsleep) eventfd_write(descriptor_, 1);
}

void Mailbox::RunTasks() {
  // One at a time, because a task may turn the loop itself.
  for (size_t left = posted_.load(std::memory_order_relaxed); left > 0; --left) {
    std::unique_lock lock(mutex_);
    if (tasks_.empty()) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    posted_.store(tasks_.size(), std::memory_order_relaxed);
    lock.unlock();
    task();
  }
}

}  // namespace cairn::io
