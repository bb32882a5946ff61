// Keyspace events. A transaction collects those that are asked for, and they are told after it commits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/store/interests.h"

namespace cairn {

// The classes of notify-keyspace-events.
enum class EventClass : uint16_t {
  kGeneric = 1 << 0,
  kString = 1 << 1,
  kList = 1 << 2,
  kSet = 1 << 3,
  kHash = 1 << 4,
  kSortedSet = 1 << 5,
  kStream = 1 << 6,
  kExpired = 1 << 7,
  kEvicted = 1 << 8,
  kKeyMiss = 1 << 9,
  kNewKey = 1 << 10,
  kOverwritten = 1 << 11,
  kTypeChanged = 1 << 12,
  kFields = 1 << 13,  // Not a class: a hash's events list the fields that they are about.
};
using EventMask = uint16_t;

constexpr EventClass EventClassOf(Type type) {
  return static_cast<EventClass>(static_cast<EventMask>(EventClass::kString) << static_cast<unsigned>(type));
}

struct Event {
  std::string_view name;  // A literal.
  KeyId key;
  std::vector<std::string> details;  // A hash's fields, or what the layer that made the event needs.
};

}  // namespace cairn
