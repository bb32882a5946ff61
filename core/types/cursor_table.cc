#include "core/types/cursor_table.h"

#include <utility>

namespace cairn {

uint64_t CursorTable::Add(Owner owner, std::string place) {
  const std::lock_guard lock(mutex_);
  std::uniform_int_distribution<uint64_t> any_handle(1, (uint64_t{1} << kHandleBits) - 1);
  uint64_t handle = any_handle(random_);
  while (by_handle_.contains(handle)) handle = any_handle(random_);
  unused_.bytes += place.size();
  by_handle_[handle] = unused_.cursors.insert(unused_.cursors.end(), {handle, owner, std::move(place)});
  Trim(unused_);
  return handle;
}

std::optional<std::string> CursorTable::Find(Owner owner, uint64_t handle) {
  const std::lock_guard lock(mutex_);
  const auto found = by_handle_.find(handle);
  if (found == by_handle_.end() || found->second->owner != owner) return std::nullopt;
  std::string place = found->second->place;
  Queue& from = std::exchange(found->second->used, true) ? used_ : unused_;
  used_.cursors.splice(used_.cursors.end(), from.cursors, found->second);
  from.bytes -= place.size();
  used_.bytes += place.size();
  Trim(used_);
  return place;
}

void CursorTable::Trim(Queue& queue) {
  for (; queue.cursors.size() > max_entries_ || queue.bytes > max_bytes_; queue.cursors.pop_front()) {
    queue.bytes -= queue.cursors.front().place.size();
    by_handle_.erase(queue.cursors.front().handle);
  }
}

}  // namespace cairn
