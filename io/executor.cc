#include "io/executor.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

namespace cairn::io {
namespace {

// These threads share their cores with busy workers. With a short time slice, which Linux 6.12 and
// later honour, one runs as soon as its disk has answered, and hands the core back as soon.
void AskForShortSlices() {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime = 100'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// Against one busy thread of the usual priority, this gets a tenth of the time.
constexpr int kNiceness = 10;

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
    {
      const std::lock_guard lock(mutex_);
      tasks_.push_back(std::move(task));
    }
    posted_.notify_one();
  }

  void Drain() override {
    const auto reached = std::make_shared<std::promise<void>>();
    const std::future<void> done = reached->get_future();
    Post([reached] { reached->set_value(); });
    done.wait();
  }

  // On Linux this is the calling thread's alone.
  void LowerPriority() override {
    Post([] {
      setpriority(PRIO_PROCESS, gettid(),
                  std::min(getpriority(PRIO_PROCESS, gettid()) + kNiceness, PRIO_MAX - 1));
    });
  }

 private:
  void Run() {
    AskForShortSlices();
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
