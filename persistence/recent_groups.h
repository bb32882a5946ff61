// Copies of the latest groups, for as long as someone follows the log. They spare it reading the disk
// unless it falls behind. Any thread may call it.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>

#include "persistence/group.h"
#include "persistence/lane.h"

namespace cairn::persistence {

class RecentGroups {
 public:
  void AddReader(int change);
  bool wanted() const { return readers_.load(std::memory_order_relaxed) > 0; }

  // The group after the last one added.
  void Add(const GroupHeader& header, std::span<const RecordBatch> lanes);
  // Null if it is not here. It may not have been written yet.
  std::shared_ptr<const Group> Find(GroupNumber number) const;

 private:
  void TrimTo(size_t bytes);

  std::atomic<int> readers_ = 0;
  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const Group>> groups_;  // Consecutive.
  size_t bytes_ = 0;
};

}  // namespace cairn::persistence
