#include "core/pages/memory.h"

#include <glog/logging.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "core/pages/prefetch.h"

#ifdef CAIRN_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

namespace cairn {
namespace {

// Written by one thread at a time. It outlives the thread and passes to a later one, sum and all.
struct alignas(kCacheLine) Counter {
  std::atomic<int64_t> bytes = 0;
  std::atomic<bool> claimed = true;
  int64_t inherited = 0;
  Counter* next = nullptr;
};

std::atomic<Counter*> all_counters = nullptr;
constinit thread_local Counter* own_counter = nullptr;

struct CounterLease {
  ~CounterLease() {
    own_counter->claimed.store(false, std::memory_order_release);
    own_counter = nullptr;
  }
};

[[gnu::noinline]] Counter* ClaimCounter() {
  Counter* counter = all_counters.load(std::memory_order_acquire);
  while (counter != nullptr && counter->claimed.exchange(true, std::memory_order_acquire)) {
    counter = counter->next;
  }
  if (counter == nullptr) {
    counter = new Counter;
    while (!all_counters.compare_exchange_weak(counter->next, counter)) {
    }
  }
  counter->inherited = counter->bytes.load(std::memory_order_relaxed);
  own_counter = counter;
  // A destructor that frees data after the lease has ended claims a counter for good.
  thread_local const CounterLease lease;
  return counter;
}

void Count(int64_t bytes) {
  Counter* counter = own_counter;
  if (counter == nullptr) [[unlikely]]
    counter = ClaimCounter();
  counter->bytes.store(counter->bytes.load(std::memory_order_relaxed) + bytes, std::memory_order_relaxed);
}

#ifdef CAIRN_JEMALLOC
constexpr int kBypassCache = MALLOCX_TCACHE_NONE;
// Only malloc() has jemalloc's shortest path.
void* TryObtain(size_t size, int flags) { return flags == 0 ? std::malloc(size) : mallocx(size, flags); }
void Return(void* block, size_t size, int flags) { sdallocx(block, size, flags); }
#else
constexpr int kBypassCache = 0;
void* TryObtain(size_t size, int /*flags*/) {
  return size % kCacheLine == 0 ? std::aligned_alloc(kCacheLine, size) : std::malloc(size);
}
void Return(void* block, size_t /*size*/, int /*flags*/) { std::free(block); }
#endif

[[gnu::noinline]] void OutOfMemory(size_t size) {
  LOG(FATAL) << "Out of memory allocating " << size << " bytes";
}

void* Obtain(size_t size, int flags) {
  void* block = TryObtain(size, flags);
  if (block == nullptr) [[unlikely]]
    OutOfMemory(size);
  return block;
}

}  // namespace

void* Allocate(size_t size) {
  size = AllocationSize(size);
  Count(static_cast<int64_t>(size));
  return Obtain(size, 0);
}

void Free(void* block, size_t size) {
  size = AllocationSize(size);
  Count(-static_cast<int64_t>(size));
  Return(block, size, 0);
}

bool WorthMoving([[maybe_unused]] const void* block) {
#ifdef CAIRN_JEMALLOC
  static const auto query = [] {
    std::array<size_t, 3> name{};
    size_t length = name.size();
    CHECK_EQ(mallctlnametomib("experimental.utilization.query", name.data(), &length), 0);
    return name;
  }();
  struct {
    uintptr_t filling_slab;
    size_t slab_free, slab_blocks, slab_bytes, bin_free, bin_blocks;
  } use{};
  size_t length = sizeof use;
  if (mallctlbymib(query.data(), query.size(), &use, &length, &block, sizeof block) != 0) return false;
  if (use.slab_free == 0 || reinterpret_cast<uintptr_t>(block) - use.filling_slab < use.slab_bytes)
    return false;
  // An eighth's allowance, or slabs that are all equally sparse would never start to drain.
  return use.slab_free * use.bin_blocks * 8 >= use.bin_free * use.slab_blocks * 7;
#else
  return false;
#endif
}

void* Move(void* block, size_t size) {
  size = AllocationSize(size);
  void* copy = std::memcpy(Obtain(size, kBypassCache), block, size);
  Return(block, size, kBypassCache);
  return copy;
}

int64_t DataBytes() {
  int64_t sum = 0;
  for (Counter* counter = all_counters.load(std::memory_order_acquire); counter != nullptr;
       counter = counter->next) {
    sum += counter->bytes.load(std::memory_order_relaxed);
  }
  return sum;
}

int64_t ThreadDataBytes() {
  const Counter* counter = own_counter;
  return counter == nullptr ? 0 : counter->bytes.load(std::memory_order_relaxed) - counter->inherited;
}

}  // namespace cairn
