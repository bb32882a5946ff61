// Lists, as seen from either end.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/store/collection.h"
#include "resp/reply.h"

namespace cairn {

enum class End : uint8_t { kLeft, kRight };

inline Result<Collection> OpenList(Transaction& store, std::string_view name) {
  return Collection::Open(store, name, Type::kList);
}

inline void PushAt(Collection& list, End end, std::string_view value) {
  list.InsertAt(end == End::kLeft ? 0 : list.size(), value);
}

// These two need that many elements.
inline std::string_view PeekAt(const Collection& list, End end) {
  return list.At(end == End::kLeft ? 0 : list.size() - 1).value;
}
inline void DropAt(Collection& list, End end, size_t count) {
  list.EraseRange(end == End::kLeft ? 0 : list.size() - count, count);
}

// Visits up to `count` elements, inwards from an end.
template <typename Visit>
void WalkFrom(const Collection& list, End end, size_t count, const Visit& visit) {
  const bool left = end == End::kLeft;
  list.Walk(left ? 0 : list.size() - 1, count, left ? Direction::kForward : Direction::kBackward, visit);
}

// A visitor that adds each element to a reply.
inline auto ValueWriter(resp::Reply& reply) {
  return [&reply](const Item& item) {
    reply.Bulk(item.value);
    return !reply.overflowed();
  };
}

}  // namespace cairn
