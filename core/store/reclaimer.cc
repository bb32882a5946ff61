#include "core/store/reclaimer.h"

#include <algorithm>

namespace cairn {

void Reclaimer::Retire(std::function<void()> release) {
  Retired retired{.release = std::move(release)};
  for (Worker& worker : workers_) {
    // A read-modify-write, so that a guard that starts after it also sees the unlinking before it.
    if (const uint64_t passes = worker.passes.fetch_add(0); passes % 2 == 1)
      retired.guards.emplace_back(&worker, passes);
  }
  if (retired.guards.empty()) return retired.release();
  Collect();
  const std::lock_guard lock(mutex_);
  retired_.push_back(std::move(retired));
}

void Reclaimer::Collect() {
  const std::lock_guard lock(mutex_);
  const auto has_ended = [](const auto& guard) { return guard.first->passes.load() != guard.second; };
  for (; !retired_.empty(); retired_.pop_front()) {
    if (!std::all_of(retired_.front().guards.begin(), retired_.front().guards.end(), has_ended)) break;
    retired_.front().release();
  }
}

}  // namespace cairn
