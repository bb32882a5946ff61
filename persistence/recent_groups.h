// Copies of the latest groups, for as long as someone follows the log. They spare it reading the disk
// unless it falls behind. Any thread may call it.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>

#include "persistence/group.h"
#include "persistence/lane.h"

namespace cairn::persistence {

class RecentGroups {
 public:
  // Groups are kept for as long as any of these is.
  std::shared_ptr<const void> Interest() const { return interest_; }

  // The group after the last one added. One thread calls this at a time.
  void Add(const GroupHeader& header, std::span<const RecordBatch> lanes);
  // Null if it is not here. It may not have been written yet.
  std::shared_ptr<const Group> Find(GroupNumber number) const;

 private:
  void TrimTo(size_t bytes);

  const std::shared_ptr<const void> interest_ = std::make_shared<char>();
  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const Group>> groups_;  // Consecutive.
  size_t bytes_ = 0;
};

}  // namespace cairn::persistence
