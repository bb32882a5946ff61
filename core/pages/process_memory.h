// What the process as a whole takes of the machine's memory. Any thread may ask.
#pragma once

#include <cstdint>
#include <string>

namespace cairn {

struct ProcessMemory {
  uint64_t resident = 0;
  uint64_t anonymous = 0;  // Of that, what is not code or another file, which the kernel can drop.
  uint64_t allocated = 0;  // All that is in use: the data, buffers and everything else.
  uint64_t active = 0;     // The same, with the holes in the allocator's slabs.

  static ProcessMemory Measure();
};

// Huge pages are on unless this says otherwise. They leave some megabytes unused.
void AllowHugePages(bool allow);

// Gives the allocator's free pages back to the kernel now.
void ReleaseFreeMemory();
// The allocator's own report.
std::string DescribeAllocator();

}  // namespace cairn
