// Things that wait for background work, oldest first and each at most once. Any thread may call it.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "core/pages/counted.h"

namespace cairn::search {

template <typename T>
class WorkList {
 public:
  bool empty() const { return empty_.load(std::memory_order_relaxed); }

  void Add(T thing) {
    const std::lock_guard lock(mutex_);
    if (listed_.insert(thing).second) queue_.push_back(std::move(thing));
    empty_.store(false, std::memory_order_relaxed);
  }

  std::optional<T> Take() {
    if (empty()) return std::nullopt;
    const std::lock_guard lock(mutex_);
    if (queue_.empty()) return std::nullopt;
    std::optional<T> first = std::move(queue_.front());
    queue_.pop_front();
    listed_.erase(*first);
    ShrinkIfSparse(listed_);
    empty_.store(queue_.empty(), std::memory_order_relaxed);
    return first;
  }

 private:
  std::mutex mutex_;
  std::deque<T> queue_;
  absl::flat_hash_set<T> listed_;
  std::atomic<bool> empty_ = true;
};

}  // namespace cairn::search
