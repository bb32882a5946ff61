#pragma once

#include <cstddef>

namespace cairn {

inline constexpr size_t kCacheLine = 64;

// The bytes need not exist. Inlined, because GCC drops a call to a function that only prefetches.
[[gnu::always_inline]] inline void PrefetchBytes(const void* start, size_t size) {
#pragma GCC unroll 4
  for (size_t offset = 0; offset < size; offset += kCacheLine)
    __builtin_prefetch(static_cast<const char*>(start) + offset);
}

// Every line that it touches, wherever it starts.
template <typename T>
[[gnu::always_inline]] inline void PrefetchObject(const T& object) {
  PrefetchBytes(&object, sizeof object);
  __builtin_prefetch(reinterpret_cast<const char*>(&object + 1) - 1);
}

}  // namespace cairn
