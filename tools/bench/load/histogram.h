// Counts durations in buckets that widen with the value. One thread owns each histogram.
//
// Invariant: a percentile is never below the true one, and less than 1% above it.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

namespace cairn::bench {

class Histogram {
 public:
  void Add(uint64_t value, uint64_t times) {
    if (times == 0) return;
    const int shift = std::max(0, static_cast<int>(std::bit_width(value)) - kPrecisionBits - 1);
    counts_[(shift << kPrecisionBits) + (value >> shift)] += times;
    total_ += times;
    max_ = std::max(max_, value);
  }

  // Zero when empty.
  uint64_t Percentile(double percent) const {
    const auto rank = static_cast<uint64_t>(std::ceil(static_cast<double>(total_) * percent / 100));
    size_t bucket = 0;
    for (uint64_t seen = counts_[0]; seen < std::min(rank, total_);) seen += counts_[++bucket];
    const size_t shift = std::max<size_t>(bucket >> kPrecisionBits, 1) - 1;
    return std::min<uint64_t>(((bucket - (shift << kPrecisionBits) + 1) << shift) - 1, max_);
  }

 private:
  static constexpr int kPrecisionBits = 7;

  std::vector<uint64_t> counts_ = std::vector<uint64_t>((65 - kPrecisionBits) << kPrecisionBits);
  uint64_t total_ = 0;
  uint64_t max_ = 0;
};

}  // namespace cairn::bench
