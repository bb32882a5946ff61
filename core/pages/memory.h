// Allocation of everything that the data occupies: entries, pages, tree nodes and index tables.
//
// Each thread counts into a cache line of its own, so DataBytes() is exact without a shared
// counter. Any thread may free what another allocated.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cairn {

// What Allocate(size) really occupies. All of it may be used.
size_t AllocationSize(size_t size);

// Never null. A size that is a multiple of 64 is aligned to a cache line.
void* Allocate(size_t size);
// `size` is any size with the same AllocationSize() as the one asked for.
void Free(void* block, size_t size);

// The bytes allocated and not freed, by all threads.
int64_t DataBytes();
// This thread's allocations less its frees: cheap enough to read around every command.
int64_t ThreadDataBytes();

}  // namespace cairn
