#include "core/types/destination.h"

#include <algorithm>

#include "core/types/overwrite.h"

namespace cairn {

Destination::Destination(Transaction& store, std::string_view name, Type type,
                         std::span<const std::string_view> sources)
    : result_(store.Open(name), type),
      type_(type),
      old_type_(TypeOf(result_.key())),
      is_source_(std::find(sources.begin(), sources.end(), name) != sources.end()) {}

void Destination::Add(const Item& item) {
  if (!is_source_) return Write(item);
  held_.emplace_back(item.key, item.value);
}

void Destination::Write(const Item& item) {
  if (!std::exchange(begun_, true) && old_type_) result_.key().SetValue(type_, {}, kNever);
  if (type_ == Type::kList) return result_.InsertAt(result_.size(), item.value);
  result_.Put(item);
}

int64_t Destination::Finish(std::string_view event) {
  for (const auto& [name, value] : held_) Write({name, value});
  Key& key = result_.key();
  if (!begun_) {
    DeleteAndNotify(key);
    return 0;
  }
  NotifyOverwrite(key, old_type_);
  result_.Notify(event);
  return static_cast<int64_t>(result_.size());
}

}  // namespace cairn
