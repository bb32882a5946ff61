// The centroids of product quantisation, which give a vector one byte for every four coordinates.
// It is trained a part at a time, and then never changes.
#pragma once

#include <span>
#include <string>

#include "core/pages/counted.h"
#include "core/search/vectors/kernels.h"

namespace cairn::search {

class Codebook {
 public:
  explicit Codebook(size_t dimension) : parts_((dimension + kPartWidth - 1) / kPartWidth) {}

  size_t parts() const { return parts_; }
  size_t trained_parts() const { return centroids_.size() / (kCentroids * kPartWidth); }
  size_t bytes() const { return (centroids_.size() + columns_.size()) * sizeof(float); }
  // `samples` are the next part of each of at least kCentroids vectors.
  void TrainNextPart(std::span<const float> samples);

  // These need every part trained.
  const float* centroids() const { return centroids_.data(); }
  std::string Encode(std::span<const float> vector) const;
  // Writes whole parts.
  void Decode(const char* codes, float* vector) const;

 private:
  static constexpr size_t kColumnsPerPart = (kPartWidth + 1) * kCentroids;

  size_t parts_;
  CountedVector<float> centroids_;
  CountedVector<float> columns_;  // The same, as NearestCentroid() reads them.
};

}  // namespace cairn::search
