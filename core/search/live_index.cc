#include "core/search/live_index.h"

#include <algorithm>

namespace cairn::search {
namespace {

// A brief catching up takes one batch more for each of these that wait, so that a backlog cannot grow for
// ever.
constexpr uint64_t kBacklogPerBatch = 64;

}  // namespace

void LiveIndex::Enqueue(std::vector<Change> changes, GroupNumber group) {
  const std::lock_guard lock(queue_mutex_);
  group_.store(std::max(group, this->group()), std::memory_order_release);
  if (changes.empty()) return;
  queue_.push_back(std::move(changes));
  ++enqueued_;
}

void LiveIndex::ApplyThrough(uint64_t batch) {
  for (; applied_ < batch; ++applied_) {
    std::vector<Change> changes;
    {
      const std::lock_guard lock(queue_mutex_);
      changes = std::move(queue_.front());
      queue_.pop_front();
    }
    for (const Change& change : changes) change.value ? Put(change.id, *change.value) : Erase(change.id);
  }
}

void LiveIndex::CatchUp() {
  const uint64_t last = enqueued_;
  if (applied_ >= last) return;
  const std::unique_lock lock(mutex_);
  ApplyThrough(last);
}

bool LiveIndex::CatchUpBriefly() {
  if (applied_ >= enqueued_) return false;
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    ApplyThrough(applied_ + (enqueued_ - applied_ + kBacklogPerBatch - 1) / kBacklogPerBatch);
  }
  return applied_ < enqueued_;
}

LiveIndex::Reading LiveIndex::Read(bool may_see_tentative) {
  CatchUp();
  Reading reading(mutex_);
  if (!may_see_tentative && applied_ < visible_from_) reading.unlock();
  return reading;
}

}  // namespace cairn::search
