// Intersections and differences of sets and sorted sets, which are walked and never copied.
// There is at least one operand, and a visitor must not change any.
#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "core/store/collection.h"

namespace cairn {

// Visits each member of every operand, as each of them holds it, until `visit` returns false. It
// walks the first, which should be the smallest.
void ForEachInAll(std::span<const Collection> operands, absl::FunctionRef<bool(std::span<const Item>)> visit);

// The size of the intersection, or `limit` if that is less and not zero. The first should be the smallest.
int64_t CountInAll(std::span<const Collection> operands, int64_t limit);

// Visits, in its order, the items of the first operand that no other has.
void ForEachInFirstOnly(std::span<const Collection> operands, absl::FunctionRef<void(const Item&)> visit);

}  // namespace cairn
