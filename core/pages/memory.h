// Allocation of everything that the data occupies: entries, pages, tree nodes and index tables.
//
// Each thread counts into a cache line of its own, so DataBytes() is exact without a shared
// counter. Any thread may free what another allocated.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace cairn {

// What Allocate(size) really occupies. All of it may be used.
constexpr size_t AllocationSize(size_t size) {
  if (size <= 8) return 8;
  // jemalloc has four classes for each doubling, and none closer together than 16 bytes.
  const size_t step = size_t{1} << (std::bit_width((size - 1) | 64) - 3);
  return (size + step - 1) & ~(step - 1);
}

// Never null. A size that is a multiple of 64 is aligned to a cache line.
void* Allocate(size_t size);
// `size` is any size with the same AllocationSize() as the one asked for.
void Free(void* block, size_t size);

// Whether the block lies in a slab that is emptier than most, so that moving it helps to free one.
bool WorthMoving(const void* block);
// Copies the block to the slab that is being filled, frees it and returns the copy.
void* Move(void* block, size_t size);

// The bytes allocated and not freed, by all threads.
int64_t DataBytes();
// This thread's allocations less its frees: cheap enough to read around every command.
int64_t ThreadDataBytes();

}  // namespace cairn
