#include "core/search/vectors/kernels.h"

#include <algorithm>
#include <array>
#include <limits>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/vectors/kernels.cc"
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::search::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

struct FloatProduct {
  using Sums = hn::ScalableTag<float>;
  static constexpr size_t kBytes = hn::MaxLanes(Sums()) * sizeof(float);

  static HWY_INLINE hn::Vec<Sums> Add(const char* probe, const char* row, hn::Vec<Sums> sum) {
    return hn::MulAdd(hn::LoadU(Sums(), reinterpret_cast<const float*>(probe)),
                      hn::LoadU(Sums(), reinterpret_cast<const float*>(row)), sum);
  }
};

struct Int8Product {
  using Sums = hn::ScalableTag<int32_t>;
#if HWY_TARGET == HWY_AVX2
  // This version of Highway has no product of bytes, which takes twice as many at a time.
  static constexpr size_t kBytes = 32;

  static HWY_INLINE hn::Vec<Sums> Add(const char* probe, const char* row, hn::Vec<Sums> sum) {
    const __m256i a = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(probe));
    const __m256i b = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(row));
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(a), _mm256_sign_epi8(b, a));
    return hn::Add(sum, hn::Vec<Sums>{_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))});
  }
#else
  using Words = hn::ScalableTag<int16_t>;
  static constexpr size_t kBytes = hn::MaxLanes(Words());

  static HWY_INLINE hn::Vec<Sums> Add(const char* probe, const char* row, hn::Vec<Sums> sum) {
    const hn::Rebind<int8_t, Words> bytes;
    const auto a = hn::PromoteTo(Words(), hn::LoadU(bytes, reinterpret_cast<const int8_t*>(probe)));
    const auto b = hn::PromoteTo(Words(), hn::LoadU(bytes, reinterpret_cast<const int8_t*>(row)));
    auto rest = hn::Zero(Sums());
    sum = hn::ReorderWidenMulAccumulate(Sums(), a, b, sum, rest);
    return hn::Add(sum, rest);
  }
#endif
};

// Four rows at a time share the probe's loads, and keep four sums in flight.
template <typename Product, size_t kRows>
HWY_INLINE void DotSome(const char* probe, const char* const* rows, const char* const* next, size_t bytes,
                        float* dots) {
  const typename Product::Sums tag;
  decltype(hn::Zero(tag)) sums[kRows];
#pragma GCC unroll 4
  for (size_t i = 0; i < kRows; ++i) sums[i] = hn::Zero(tag);
  for (size_t line = 0; line < bytes; line += kRowAlignment) {
#pragma GCC unroll 4
    for (size_t i = 0; i < kRows; ++i) {
      __builtin_prefetch(next[i] + line);
#pragma GCC unroll 4
      for (size_t at = 0; at < kRowAlignment; at += Product::kBytes) {
        sums[i] = Product::Add(probe + line + at, rows[i] + line + at, sums[i]);
      }
    }
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < kRows; ++i) dots[i] = static_cast<float>(hn::GetLane(hn::SumOfLanes(tag, sums[i])));
}

template <typename Product>
HWY_INLINE void DotAll(const void* probe, RowList rows, size_t bytes, float* dots) {
  const auto* const from = static_cast<const char*>(probe);
  size_t done = 0;
  for (; done + 4 <= rows.size(); done += 4) {
    DotSome<Product, 4>(from, &rows[done], &rows[std::min(done + 4, rows.size() - 4)], bytes, dots + done);
  }
  for (; done < rows.size(); ++done) {
    DotSome<Product, 1>(from, &rows[done], &rows[std::min(done + 1, rows.size() - 1)], bytes, dots + done);
  }
}

void DotFloats(const float* probe, RowList rows, size_t bytes, float* dots) {
  DotAll<FloatProduct>(probe, rows, bytes, dots);
}

void DotInt8(const int8_t* probe, RowList rows, size_t bytes, float* dots) {
  DotAll<Int8Product>(probe, rows, bytes, dots);
}

void DotCentroids(const float* probe, RowList rows, const float* centroids, size_t parts, float* dots) {
  const hn::CappedTag<float, kPartWidth> tag;
  constexpr size_t kRows = 4;
  for (size_t first = 0; first < rows.size(); first += kRows) {
    const uint8_t* codes[kRows];
    decltype(hn::Zero(tag)) sums[kRows];
    for (size_t i = 0; i < kRows; ++i) {
      codes[i] = reinterpret_cast<const uint8_t*>(rows[std::min(first + i, rows.size() - 1)]);
      sums[i] = hn::Zero(tag);
    }
    for (size_t part = 0; part < parts; ++part) {
      const float* const own = centroids + part * kCentroids * kPartWidth;
      for (size_t at = 0; at < kPartWidth; at += hn::Lanes(tag)) {
        const auto values = hn::LoadU(tag, probe + part * kPartWidth + at);
#pragma GCC unroll 4
        for (size_t i = 0; i < kRows; ++i) {
          sums[i] = hn::MulAdd(values, hn::LoadU(tag, own + codes[i][part] * kPartWidth + at), sums[i]);
        }
      }
    }
    for (size_t i = 0; i < kRows && first + i < rows.size(); ++i) {
      dots[first + i] = hn::GetLane(hn::SumOfLanes(tag, sums[i]));
    }
  }
}

uint8_t NearestCentroid(const float* part, const float* columns) {
  const hn::ScalableTag<float> tag;
  std::array<float, kCentroids> costs;
  auto least = hn::Set(tag, std::numeric_limits<float>::max());
  for (size_t first = 0; first < kCentroids; first += hn::Lanes(tag)) {
    auto cost = hn::LoadU(tag, columns + kPartWidth * kCentroids + first);
#pragma GCC unroll 4
    for (size_t i = 0; i < kPartWidth; ++i) {
      cost = hn::NegMulAdd(hn::Set(tag, part[i]), hn::LoadU(tag, columns + i * kCentroids + first), cost);
    }
    hn::StoreU(cost, tag, &costs[first]);
    least = hn::Min(least, cost);
  }
  least = hn::MinOfLanes(tag, least);
  for (size_t first = 0; first < kCentroids; first += hn::Lanes(tag)) {
    const intptr_t lane = hn::FindFirstTrue(tag, hn::Eq(hn::LoadU(tag, &costs[first]), least));
    if (lane >= 0) return static_cast<uint8_t>(first + lane);
  }
  return 0;
}

const char* SimdName() { return hwy::TargetName(HWY_TARGET); }

}  // namespace cairn::search::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn::search {

HWY_EXPORT(DotFloats);
HWY_EXPORT(DotInt8);
HWY_EXPORT(DotCentroids);
HWY_EXPORT(NearestCentroid);
HWY_EXPORT(SimdName);

void DotFloats(const float* probe, RowList rows, size_t bytes, float* dots) {
  HWY_DYNAMIC_DISPATCH(DotFloats)(probe, rows, bytes, dots);
}
void DotInt8(const int8_t* probe, RowList rows, size_t bytes, float* dots) {
  HWY_DYNAMIC_DISPATCH(DotInt8)(probe, rows, bytes, dots);
}
void DotCentroids(const float* probe, RowList rows, const float* centroids, size_t parts, float* dots) {
  HWY_DYNAMIC_DISPATCH(DotCentroids)(probe, rows, centroids, parts, dots);
}
uint8_t NearestCentroid(const float* part, const float* columns) {
  return HWY_DYNAMIC_DISPATCH(NearestCentroid)(part, columns);
}
const char* SimdName() { return HWY_DYNAMIC_DISPATCH(SimdName)(); }

}  // namespace cairn::search
#endif
