#include "io/sim/scheduler.h"

#include <deque>
#include <utility>

namespace cairn::io::sim {

class Scheduler::Queue final : public Executor {
 public:
  Queue(Scheduler& scheduler, std::string name) : scheduler_(scheduler), name_(std::move(name)) {
    scheduler_.queues_.push_back(this);
  }
  ~Queue() override {
    while (!tasks_.empty()) RunNext();
    std::erase(scheduler_.queues_, this);
  }

  void Post(Task task) override { tasks_.push_back(std::move(task)); }
  void Drain() override {
    for (size_t left = tasks_.size(); left > 0; --left) RunNext();
  }

  bool ready() const { return !tasks_.empty() && !scheduler_.held_.contains(name_); }
  void RunNext() {
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
  }

 private:
  Scheduler& scheduler_;
  const std::string name_;
  std::deque<Task> tasks_;
};

std::unique_ptr<Executor> Scheduler::Start(const std::string& name) {
  return std::make_unique<Queue>(*this, name);
}

bool Scheduler::Step() {
  Queue* chosen = nullptr;
  size_t ready = 0;
  for (Queue* queue : queues_) {
    if (queue->ready() && random_.OneIn(++ready)) chosen = queue;
  }
  if (chosen != nullptr) chosen->RunNext();
  return chosen != nullptr;
}

}  // namespace cairn::io::sim
