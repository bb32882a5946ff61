// Positions as commands give them: from 0 at the front, or from -1 at the back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace cairn {

struct IndexRange {
  size_t end() const { return first + count; }

  size_t first = 0;
  size_t count = 0;
};

constexpr int64_t FromFront(int64_t index, size_t size) {
  return index < 0 ? index + static_cast<int64_t>(size) : index;
}

// Nothing if it lies outside.
constexpr std::optional<size_t> ResolveIndex(int64_t index, size_t size) {
  const auto position = static_cast<size_t>(FromFront(index, size));
  return position < size ? std::optional(position) : std::nullopt;
}

// The part of `start` to `stop`, both included, that lies inside. An empty range starts at 0.
constexpr IndexRange ClampRange(int64_t start, int64_t stop, size_t size) {
  start = std::max<int64_t>(FromFront(start, size), 0);
  stop = std::min(FromFront(stop, size), static_cast<int64_t>(size) - 1);
  if (start > stop) return {};
  return {static_cast<size_t>(start), static_cast<size_t>(stop - start + 1)};
}

// In a string, a `stop` before the front means the first byte or bit.
constexpr IndexRange ClampStringRange(int64_t start, int64_t stop, size_t size) {
  return ClampRange(start, std::max<int64_t>(FromFront(stop, size), 0), size);
}

}  // namespace cairn
