// The names from one on and before another, in the order of their bytes. A plain value.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace cairn {

struct ByteRange {
  static ByteRange Prefixed(std::string_view prefix) {
    ByteRange range{.from = std::string(prefix)};
    if (const size_t last = prefix.find_last_not_of('\xff'); last != std::string_view::npos) {
      ++range.to.emplace(prefix.substr(0, last + 1)).back();
    }
    return range;
  }
  // The least name above `name`.
  static std::string After(std::string_view name) { return std::string(name) + '\0'; }

  bool Contains(std::string_view name) const { return name >= from && (!to || name < *to); }
  void RaiseFrom(std::string_view name) {
    if (name > from) from = name;
  }
  void LowerTo(std::string_view name) {
    if (!to || name < *to) to = name;
  }

  std::string from;
  std::optional<std::string> to;  // Without one there is no end.
};

// Consecutive items of a collection.
struct ItemSpan {
  size_t first = 0;
  size_t count = 0;

  // Those in the range, of `size` items in order. `lower_bound` counts the items before a name.
  template <typename LowerBound>
  static ItemSpan Of(const ByteRange& range, size_t size, const LowerBound& lower_bound) {
    const size_t first = lower_bound(range.from);
    return {first, std::max(range.to ? lower_bound(*range.to) : size, first) - first};
  }
};

}  // namespace cairn
