// Unaligned loads and stores, and copies and comparisons that are quick on short runs.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace cairn::io {

static_assert(std::endian::native == std::endian::little, "The data format is little-endian.");

template <typename T>
T Load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
char* Store(char* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
  return to + sizeof value;
}

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Returns the end of the copy. Keys and most values are short enough for two overlapping moves,
// which cost less than the call to memcpy.
[[gnu::always_inline]] inline char* Copy(char* to, std::string_view from) {
  const size_t size = from.size();
  const auto copy_ends = [&](size_t width) {
    std::memcpy(to, from.data(), width);
    std::memcpy(to + size - width, from.data() + size - width, width);
  };
  if (size > 32) {
    std::memcpy(to, from.data(), size);
  } else if (size >= 16) {
    copy_ends(16);
  } else if (size >= 8) {
    copy_ends(8);
  } else if (size >= 4) {
    copy_ends(4);
  } else if (size > 0) {
    to[size / 2] = from[size / 2];
    copy_ends(1);
  }
  return to + size;
}

[[gnu::always_inline]] inline bool Equal(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  if (size < 8 || size > 16) return a == b;
  return ((Load<uint64_t>(a.data()) ^ Load<uint64_t>(b.data())) |
          (Load<uint64_t>(a.data() + size - 8) ^ Load<uint64_t>(b.data() + size - 8))) == 0;
}

}  // namespace cairn::io
