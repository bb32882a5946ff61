// Stands in for background threads. A task runs whole, when the simulation steps its executor or
// when that is drained or destroyed. It must outlive its executors.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "io/executor.h"
#include "io/sim/random.h"

namespace cairn::io::sim {

class Scheduler {
 public:
  explicit Scheduler(uint64_t seed) : random_(seed) {}
  Scheduler(const Scheduler&) = delete;

  std::unique_ptr<Executor> Start(const std::string& name);
  // Runs the next task of some executor. False if none has any.
  bool Step();
  // Step() passes over the executors of this name while they are held.
  void Hold(const std::string& name, bool held) { held ? void(held_.insert(name)) : void(held_.erase(name)); }

 private:
  class Queue;

  Random random_;
  std::vector<Queue*> queues_;
  std::set<std::string, std::less<>> held_;
};

}  // namespace cairn::io::sim
