// Background work, which workers do between their turns in steps of some tens of microseconds.
#pragma once

#include <functional>

#include "core/store/transaction.h"
#include "io/loop.h"

namespace cairn {

// What a worker lends to a job. No lock is held when a step begins or ends.
struct Workplace {
  Transaction& transaction;
  io::Loop* loop;  // Null during recovery.
  // Commits, tells of the changes and unlocks.
  std::function<void()> finish;
};

class Job {
 public:
  virtual ~Job() = default;

  // Called ten times a second, to look for work.
  virtual void Tick(Workplace&) {}
  // Returns whether it did anything. Once no job has, none is stepped until the next tick or wake-up.
  virtual bool Step(Workplace& place) = 0;
};

// One that only steps.
inline std::shared_ptr<Job> MakeJobOf(std::function<bool(Workplace&)> step) {
  struct Stepper final : Job {
    bool Step(Workplace& place) override { return step(place); }
    std::function<bool(Workplace&)> step;
  };
  auto job = std::make_shared<Stepper>();
  job->step = std::move(step);
  return job;
}

}  // namespace cairn
