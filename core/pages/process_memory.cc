#include "core/pages/process_memory.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <fstream>

#include "core/pages/memory.h"

#ifdef CAIRN_JEMALLOC
#include <jemalloc/jemalloc.h>

// Huge pages spare most of a look-up's TLB misses. Free pages go back soon, and from a thread of
// jemalloc's own, so that an idle server shrinks too.
const char* malloc_conf = "thp:always,background_thread:true,max_background_threads:1,dirty_decay_ms:2000";
#endif

namespace cairn {

ProcessMemory ProcessMemory::Measure() {
  ProcessMemory memory;
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  uint64_t file_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages >> file_pages;
  memory.resident = resident_pages * sysconf(_SC_PAGESIZE);
  memory.anonymous = (resident_pages - file_pages) * sysconf(_SC_PAGESIZE);
#ifdef CAIRN_JEMALLOC
  size_t size = sizeof(uint64_t);
  uint64_t epoch = 0;
  mallctl("epoch", nullptr, nullptr, &epoch, size);
  mallctl("stats.allocated", &memory.allocated, &size, nullptr, 0);
  mallctl("stats.active", &memory.active, &size, nullptr, 0);
#else
  // A sanitizer's own memory is not the server's to give back.
  memory.anonymous = memory.allocated = memory.active = DataBytes();
#endif
  return memory;
}

void AllowHugePages(bool allow) { prctl(PR_SET_THP_DISABLE, allow ? 0 : 1, 0, 0, 0); }

void ReleaseFreeMemory() {
#ifdef CAIRN_JEMALLOC
  mallctl(fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL).c_str(), nullptr, nullptr, nullptr, 0);
#endif
}

std::string DescribeAllocator() {
#ifdef CAIRN_JEMALLOC
  std::string text;
  malloc_stats_print([](void* out, const char* part) { static_cast<std::string*>(out)->append(part); }, &text,
                     nullptr);
  return text;
#else
  return "This build's allocator has no report.\n";
#endif
}

}  // namespace cairn
