#pragma once

#include <cstddef>

namespace cairn {

inline constexpr size_t kCacheLine = 64;

// The bytes need not exist. Inlined, because GCC drops a call to a function that only prefetches.
[[gnu::always_inline]] inline void PrefetchBytes(const void* start, size_t size) {
  for (size_t offset = 0; offset < size; offset += kCacheLine)
    __builtin_prefetch(static_cast<const char*>(start) + offset);
}

}  // namespace cairn
