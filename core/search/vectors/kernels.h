// The inner loops of vector search, in the widest SIMD that the machine turns out to have.
//
// Each compares one probe with many rows, and fetches the next rows while it works on these. Any
// thread may call them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace cairn::search {

// Rows of floats or of int8 are a multiple of this long, as are their probes.
inline constexpr size_t kRowAlignment = 64;

// Product quantisation cuts a vector into parts, and names one of the centroids for each.
inline constexpr size_t kPartWidth = 4;
inline constexpr size_t kCentroids = 256;

using RowList = std::span<const char* const>;

void DotFloats(const float* probe, RowList rows, size_t bytes, float* dots);
// The probe has no -128.
void DotInt8(const int8_t* probe, RowList rows, size_t bytes, float* dots);
// `centroids` are by part, then centroid, then coordinate.
void DotCentroids(const float* probe, RowList rows, const float* centroids, size_t parts, float* dots);

// `columns` are each coordinate of all of one part's centroids, and then half of each one's squared length.
uint8_t NearestCentroid(const float* part, const float* columns);

const char* SimdName();

}  // namespace cairn::search
