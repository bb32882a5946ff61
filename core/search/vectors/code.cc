#include "core/search/vectors/code.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/search/vectors/kernels.h"

namespace cairn::search {

size_t CodeBytes(Coding coding, size_t dimension) {
  switch (coding) {
    case Coding::kFloat: return dimension * sizeof(float);
    case Coding::kInt8: return dimension;
    case Coding::kBits: return (dimension + 63) / 64 * 8;
    case Coding::kProduct: break;
  }
  return (dimension + kPartWidth - 1) / kPartWidth;
}

void Normalize(std::span<float> vector) {
  // A float's square may overflow or vanish.
  double square = 0;
  for (const double value : vector) square += value * value;
  if (square == 0) return;
  const double scale = 1 / std::sqrt(square);
  for (float& value : vector) value = static_cast<float>(value * scale);
}

float EncodeInt8(std::span<const float> vector, std::string& bytes) {
  float range = 0;
  for (const float value : vector) range = std::max(range, std::abs(value));
  bytes.assign(vector.size(), '\0');
  const float scale = 127 / range;
  if (!std::isfinite(scale)) return 0;
  std::transform(vector.begin(), vector.end(), bytes.begin(), [scale](float value) {
    return static_cast<char>(static_cast<int>(value * scale + std::copysign(0.5F, value)));
  });
  return range;
}

float UnitScaleOfInt8(std::string_view bytes) {
  int square = 0;
  for (const char byte : bytes) square += static_cast<int8_t>(byte) * static_cast<int8_t>(byte);
  return square > 0 ? 1 / std::sqrt(static_cast<float>(square)) : 0;
}

std::string EncodeBits(std::span<const float> vector) {
  std::string bytes(CodeBytes(Coding::kBits, vector.size()), '\0');
  for (size_t i = 0; i < vector.size(); ++i) {
    bytes[i / 8] = static_cast<char>(bytes[i / 8] | (vector[i] > 0 ? 1 : 0) << i % 8);
  }
  return bytes;
}

std::vector<float> FloatsOf(std::string_view bytes) {
  std::vector<float> vector(bytes.size() / sizeof(float));
  if (!vector.empty()) std::memcpy(vector.data(), bytes.data(), vector.size() * sizeof(float));
  return vector;
}

}  // namespace cairn::search
