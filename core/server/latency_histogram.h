// Counts durations in buckets that are at most an eighth as wide as their values.
//
// One thread adds and any may read. It takes no memory until its first use.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "core/store/counter.h"

namespace cairn {

class LatencyHistogram {
 public:
  static constexpr size_t kBuckets = 288;  // The last begins at over four minutes.
  using Counts = std::array<uint64_t, kBuckets>;

  LatencyHistogram() = default;
  LatencyHistogram(const LatencyHistogram&) = delete;
  ~LatencyHistogram() { delete buckets_.load(); }

  void Add(uint64_t nanos, uint64_t times) {
    Buckets* buckets = buckets_.load(std::memory_order_relaxed);
    if (buckets == nullptr) [[unlikely]]
      buckets_.store(buckets = new Buckets, std::memory_order_release);
    const size_t shift = std::bit_width(nanos | 15) - 4;
    (*buckets)[std::min(shift * 8 + (nanos >> shift), kBuckets - 1)].Add(times);
  }

  bool empty() const { return buckets_.load(std::memory_order_acquire) == nullptr; }
  // Of one that is not empty.
  void AddTo(Counts& counts) const {
    const Buckets& buckets = *buckets_.load(std::memory_order_acquire);
    for (size_t i = 0; i < kBuckets; ++i) counts[i] += buckets[i].value();
  }

  static constexpr uint64_t MostNanosIn(size_t bucket) {
    return bucket < 16 ? bucket : ((bucket % 8 + 9) << (bucket / 8 - 1)) - 1;
  }

 private:
  using Buckets = std::array<Counter, kBuckets>;
  std::atomic<Buckets*> buckets_ = nullptr;
};

}  // namespace cairn
