#include "tools/bench/load/source.h"

#include <algorithm>

#include "tools/bench/load/failure.h"

namespace cairn::bench {
namespace {

constexpr uint64_t kMostNumbers = 1'000'000'000'000'000;
constexpr size_t kLargestValue = 512 << 20;

}  // namespace

Source::Source(const DataShape& shape, uint64_t seed)
    : shape_(shape), random_(seed), value_random_(~seed), zipf_(shape.keys, shape.zipf_exponent) {
  if (std::min(shape.keys, shape.items) == 0 || std::max(shape.keys, shape.items) > kMostNumbers) {
    throw Failure("the numbers of keys and items must be from 1 to 10^15");
  }
  if (shape.value_size > kLargestValue) throw Failure("a value may have at most 512 MB");
  if (!(shape.zipf_exponent > 0 && shape.zipf_exponent <= 10)) {
    throw Failure("the Zipf exponent must be above 0 and at most 10");
  }
  // Room for a thousand values that share no bytes; for small ones that still fits the CPU's cache.
  noise_.resize(shape.value_size + std::clamp<size_t>(shape.value_size * 1024, 1024, 4 << 20));
  for (char& byte : noise_) byte = static_cast<char>(value_random_.Next());
}

}  // namespace cairn::bench
