#include "io/executor.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

namespace cairn::io {
namespace {

class ThreadExecutor final : public Executor {
 public:
  explicit ThreadExecutor(const std::string& name) : thread_([this] { Run(); }) {
    pthread_setname_np(thread_.native_handle(), name.c_str());
  }

  ~ThreadExecutor() override {
    Post([this] { stopping_ = true; });
    thread_.join();
  }

  void Post(Task task) override {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    posted_.notify_one();
  }

  void Drain() override {
    const auto reached = std::make_shared<std::promise<void>>();
    const std::future<void> done = reached->get_future();
    Post([reached] { reached->set_value(); });
    done.wait();
  }

 private:
  void Run() {
    for (std::unique_lock lock(mutex_); !stopping_ || !tasks_.empty(); lock.lock()) {
      posted_.wait(lock, [this] { return !tasks_.empty(); });
      const Task task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Task> tasks_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Executor> StartThreadExecutor(const std::string& thread_name) {
  return std::make_unique<ThreadExecutor>(thread_name);
}

}  // namespace cairn::io
