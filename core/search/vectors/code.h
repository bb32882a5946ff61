// The forms in which a vector's direction is kept. The bytes are part of the data format.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::search {

inline constexpr size_t kMaxDimension = 65536;

enum class Coding : uint8_t {
  kFloat,    // Little-endian, of unit length.
  kInt8,     // From -127 to 127, times the scale.
  kBits,     // One where a coordinate is positive, lowest first, in whole 64-bit words.
  kProduct,  // One of a codebook's centroids for each part, times the scale.
};

struct Code {
  std::string_view bytes;
  float scale = 1;
};

size_t CodeBytes(Coding coding, size_t dimension);

// Scales the vector to unit length, unless it is zero.
void Normalize(std::span<float> vector);

// Returns the largest magnitude, which 127 stands for.
float EncodeInt8(std::span<const float> vector, std::string& bytes);
// The scale that gives such a code unit length.
float UnitScaleOfInt8(std::string_view bytes);
std::string EncodeBits(std::span<const float> vector);

std::vector<float> FloatsOf(std::string_view bytes);
inline std::string_view BytesOfFloats(std::span<const float> vector) {
  return {reinterpret_cast<const char*>(vector.data()), vector.size_bytes()};
}

}  // namespace cairn::search
