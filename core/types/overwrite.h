// The events for a key whose whole value goes, or gives way to another.
#pragma once

#include <optional>

#include "core/store/key.h"

namespace cairn {

inline std::optional<Type> TypeOf(const Key& key) {
  return key.exists() ? std::optional(key.type()) : std::nullopt;
}

// The key has its new value. `old` is what TypeOf() gave before.
inline void NotifyOverwrite(const Key& key, std::optional<Type> old) {
  if (!old) return;
  key.Notify(EventClass::kOverwritten, "overwritten");
  if (*old != key.type()) key.Notify(EventClass::kTypeChanged, "type_changed");
}

// Returns whether the key existed.
inline bool DeleteAndNotify(Key& key) {
  if (!key.Delete()) return false;
  key.Notify(EventClass::kGeneric, "del");
  return true;
}

}  // namespace cairn
