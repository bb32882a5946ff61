// Frees index memory only once no worker can still be prefetching through it. That is why a
// prefetch needs no lock. Any thread may retire and collect.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

namespace cairn {

class Reclaimer {
 public:
  // While one exists, its worker may read the index without locks.
  class Guard {
   public:
    Guard(Reclaimer& reclaimer, size_t worker) : passes_(reclaimer.workers_[worker].passes) {
      passes_.fetch_add(1);
    }
    Guard(const Guard&) = delete;
    ~Guard() { passes_.store(passes_.load(std::memory_order_relaxed) + 1, std::memory_order_release); }

   private:
    std::atomic<uint64_t>& passes_;
  };

  explicit Reclaimer(size_t workers) : workers_(workers) {}
  ~Reclaimer() { Collect(); }

  // Runs `release`, now or later. What it frees must be unreachable already.
  void Retire(std::function<void()> release);
  void Collect();

 private:
  struct alignas(64) Worker {
    std::atomic<uint64_t> passes = 0;  // Odd inside a guard.
  };
  struct Retired {
    std::function<void()> release;
    std::vector<std::pair<Worker*, uint64_t>> guards;
  };

  std::vector<Worker> workers_;
  std::mutex mutex_;
  std::deque<Retired> retired_;
};

}  // namespace cairn
