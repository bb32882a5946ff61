// Runs blocking work away from the workers, one task at a time and in the order posted.
// Any thread may post. Destruction first runs every task, also those that tasks post.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace cairn::io {

using Task = std::function<void()>;

class Executor {
 public:
  virtual ~Executor() = default;
  virtual void Post(Task task) = 0;
  // Returns once every task posted so far has run. A task must not call it.
  virtual void Drain() = 0;
  // Makes its later tasks give way to other threads.
  virtual void LowerPriority() {}
};

std::unique_ptr<Executor> StartThreadExecutor(const std::string& thread_name);

}  // namespace cairn::io
