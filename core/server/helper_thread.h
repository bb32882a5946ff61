// A feature's thread for blocking work. It starts at the first task, and any thread may post one.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "core/engine/engine.h"
#include "io/executor.h"

namespace cairn {

class HelperThread {
 public:
  // A modest one takes about a tenth of a core that a busy worker wants.
  enum class Manner : uint8_t { kPrompt, kModest };

  HelperThread(const Engine& engine, std::string name, Manner manner)
      : engine_(engine), name_(std::move(name)), manner_(manner) {}
  ~HelperThread() { Stop(); }

  void Post(io::Task task) {
    const std::lock_guard lock(mutex_);
    if (stopped_) return;
    if (!executor_) {
      executor_ = engine_.StartThread(name_);
      if (manner_ == Manner::kModest) executor_->LowerPriority();
    }
    executor_->Post([this, task = std::move(task)] {
      if (!stopped_) task();
    });
  }

  // Waits for the task in progress. The others, and any that come later, never run.
  void Stop() {
    std::unique_ptr<io::Executor> ended;
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    ended = std::move(executor_);
  }

 private:
  const Engine& engine_;
  const std::string name_;
  const Manner manner_;
  std::mutex mutex_;
  std::atomic<bool> stopped_ = false;
  std::unique_ptr<io::Executor> executor_;
};

}  // namespace cairn
