#include "persistence/recent_groups.h"

#include <vector>

namespace cairn::persistence {
namespace {

constexpr size_t kMaxBytes = 8 << 20;

size_t WeightOf(const Group& group) { return sizeof group + group.bytes.capacity(); }

}  // namespace

void RecentGroups::Add(const GroupHeader& header, std::span<const RecordBatch> lanes) {
  const bool is_wanted = interest_.use_count() > 1;
  if (!is_wanted && bytes_ == 0) return;
  std::vector<std::string_view> records;
  size_t size = 0;
  for (const RecordBatch& lane : lanes) size += records.emplace_back(lane.bytes.view()).size();
  const std::lock_guard lock(mutex_);
  const bool keeps = is_wanted && size <= kMaxBytes;
  TrimTo(keeps ? kMaxBytes - size : 0);
  if (keeps) bytes_ += WeightOf(*groups_.emplace_back(std::make_shared<Group>(Group::Of(header, records))));
}

std::shared_ptr<const Group> RecentGroups::Find(GroupNumber number) const {
  const std::lock_guard lock(mutex_);
  const uint64_t index = groups_.empty() ? 0 : number - groups_.front()->header.point.group;
  return index < groups_.size() ? groups_[index] : nullptr;
}

void RecentGroups::TrimTo(size_t bytes) {
  for (; bytes_ > bytes; groups_.pop_front()) bytes_ -= WeightOf(*groups_.front());
}

}  // namespace cairn::persistence
