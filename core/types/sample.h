// Uniform picks from a collection, made by position so that only the picked items are read.
#pragma once

#include <random>

#include "absl/functional/function_ref.h"
#include "core/store/collection.h"

namespace cairn {

// Of a collection that exists.
inline size_t PickPosition(const Collection& items) {
  std::uniform_int_distribution<size_t> position(0, items.size() - 1);
  return position(items.key().transaction().random());
}
inline Item PickOne(const Collection& items) { return items.At(PickPosition(items)); }

// Visits `count` different items, or all if there are no more, in the collection's order.
void PickDistinct(const Collection& items, size_t count, absl::FunctionRef<void(const Item&)> visit);

}  // namespace cairn
