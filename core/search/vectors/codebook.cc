#include "core/search/vectors/codebook.h"

#include <algorithm>
#include <array>
#include <random>

namespace cairn::search {
namespace {

constexpr unsigned kRounds = 8;

void Transpose(const float* centroids, float* columns) {
  for (size_t centroid = 0; centroid < kCentroids; ++centroid) {
    float square = 0;
    for (size_t i = 0; i < kPartWidth; ++i) {
      const float value = centroids[centroid * kPartWidth + i];
      columns[i * kCentroids + centroid] = value;
      square += value * value;
    }
    columns[kPartWidth * kCentroids + centroid] = square / 2;
  }
}

}  // namespace

// Lloyd's k-means. A centroid that no sample chooses starts again at a random one.
void Codebook::TrainNextPart(std::span<const float> samples) {
  const size_t part = trained_parts();
  const size_t count = samples.size() / kPartWidth;
  centroids_.reserve(parts_ * kCentroids * kPartWidth);
  columns_.reserve(parts_ * kColumnsPerPart);
  centroids_.resize((part + 1) * kCentroids * kPartWidth);
  columns_.resize((part + 1) * kColumnsPerPart);
  float* const centroids = &centroids_[part * kCentroids * kPartWidth];
  float* const columns = &columns_[part * kColumnsPerPart];

  std::minstd_rand random(part + 1);
  for (unsigned round = 0; round <= kRounds; ++round) {
    std::array<float, kCentroids * kPartWidth> sums{};
    std::array<float, kCentroids> members{};
    for (size_t sample = 0; round > 0 && sample < count; ++sample) {
      const size_t nearest = NearestCentroid(&samples[sample * kPartWidth], columns);
      ++members[nearest];
      for (size_t i = 0; i < kPartWidth; ++i)
        sums[nearest * kPartWidth + i] += samples[sample * kPartWidth + i];
    }
    for (size_t centroid = 0; centroid < kCentroids; ++centroid) {
      const float* const restart = &samples[random() % count * kPartWidth];
      for (size_t i = 0, at = centroid * kPartWidth; i < kPartWidth; ++i, ++at) {
        centroids[at] = members[centroid] > 0 ? sums[at] / members[centroid] : restart[i];
      }
    }
    Transpose(centroids, columns);
  }
}

std::string Codebook::Encode(std::span<const float> vector) const {
  std::string codes(parts_, '\0');
  for (size_t part = 0; part < parts_; ++part) {
    std::array<float, kPartWidth> values{};
    const size_t first = part * kPartWidth;
    std::copy_n(&vector[first], std::min(kPartWidth, vector.size() - first), values.begin());
    codes[part] = static_cast<char>(NearestCentroid(values.data(), &columns_[part * kColumnsPerPart]));
  }
  return codes;
}

void Codebook::Decode(const char* codes, float* vector) const {
  for (size_t part = 0; part < parts_; ++part) {
    const size_t centroid = part * kCentroids + static_cast<uint8_t>(codes[part]);
    std::copy_n(&centroids_[centroid * kPartWidth], kPartWidth, vector + part * kPartWidth);
  }
}

}  // namespace cairn::search
