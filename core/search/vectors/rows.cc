#include "core/search/vectors/rows.h"

#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "io/bytes.h"

namespace cairn::search {
namespace {

constexpr size_t kRowsAtOnce = 64;

size_t StrideOf(Coding coding, size_t dimension) {
  const size_t bytes = CodeBytes(coding, dimension);
  if (coding == Coding::kBits) return bytes;
  if (coding == Coding::kProduct) return bytes + sizeof(float);
  return (bytes + (coding == Coding::kInt8 ? sizeof(float) : 0) + kRowAlignment - 1) & ~(kRowAlignment - 1);
}

float DifferingBits(const char* a, const char* b, size_t bytes) {
  int count = 0;
  for (size_t at = 0; at < bytes; at += 8) {
    count += std::popcount(io::Load<uint64_t>(a + at) ^ io::Load<uint64_t>(b + at));
  }
  return static_cast<float>(count);
}

}  // namespace

char* Probe::Reset(size_t bytes) {
  lines_.resize((bytes + kRowAlignment - 1) / kRowAlignment);
  return static_cast<char*>(std::memset(lines_.data(), 0, lines_.size() * kRowAlignment));
}

Rows::Rows(Coding coding, size_t dimension, std::unique_ptr<const Codebook> codebook)
    : coding_(coding),
      dimension_(dimension),
      code_bytes_(CodeBytes(coding, dimension)),
      codebook_(std::move(codebook)),
      array_(StrideOf(coding, dimension)) {}

float Rows::ScaleOf(const char* row) const {
  return has_scale() ? io::Load<float>(row + array_.stride() - sizeof(float)) : 1;
}

Code Rows::operator[](Node node) const { return {{array_[node], code_bytes_}, ScaleOf(array_[node])}; }

void Rows::Append(const Code& code) {
  DCHECK_EQ(code.bytes.size(), code_bytes_);
  char* const row = array_.Append();
  std::memcpy(row, code.bytes.data(), code_bytes_);
  if (has_scale()) io::Store(row + array_.stride() - sizeof(float), code.scale);
}

Code Rows::Encode(std::span<const float> unit, std::string& bytes) const {
  if (coding_ == Coding::kFloat) return {bytes = BytesOfFloats(unit)};
  if (coding_ == Coding::kBits) return {bytes = EncodeBits(unit)};
  if (coding_ == Coding::kInt8) {
    EncodeInt8(unit, bytes);
    return {bytes, UnitScaleOfInt8(bytes)};
  }
  bytes = codebook_->Encode(unit);
  Probe decoded;
  Aim(Code{bytes}, decoded);
  const char* const row = bytes.data();
  float square = 0;
  Dot(decoded, {&row, 1}, &square);
  return {bytes, square > 0 ? 1 / std::sqrt(square) : 0};
}

void Rows::Aim(const Code& code, Probe& probe) const {
  probe.scale_ = code.scale;
  if (coding_ == Coding::kProduct) {
    codebook_->Decode(code.bytes.data(), reinterpret_cast<float*>(probe.Reset(dimension_ * sizeof(float))));
  } else {
    std::memcpy(probe.Reset(array_.stride()), code.bytes.data(), code_bytes_);
  }
}

void Rows::Aim(std::span<const float> unit, Probe& probe) const {
  if (std::string bytes; coding_ != Coding::kProduct) return Aim(Encode(unit, bytes), probe);
  probe.scale_ = 1;
  std::memcpy(probe.Reset(unit.size_bytes()), unit.data(), unit.size_bytes());
}

void Rows::Dot(const Probe& probe, RowList rows, float* dots) const {
  if (coding_ == Coding::kInt8) return DotInt8(probe.as<int8_t>(), rows, array_.stride(), dots);
  if (coding_ == Coding::kFloat) return DotFloats(probe.as<float>(), rows, array_.stride(), dots);
  DotCentroids(probe.as<float>(), rows, codebook_->centroids(), code_bytes_, dots);
}

float Rows::DotOfCodes(const Probe& probe, Node node) const {
  const char* const row = array_[node];
  float dot = 0;
  Dot(probe, {&row, 1}, &dot);
  return dot;
}

void Rows::Measure(const Probe& probe, std::span<const Node> nodes, float* distances) const {
  std::array<const char*, kRowsAtOnce> rows;
  for (size_t first = 0; first < nodes.size(); first += kRowsAtOnce, distances += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, nodes.size() - first);
    for (size_t i = 0; i < count; ++i) __builtin_prefetch(rows[i] = array_[nodes[first + i]]);
    if (coding_ == Coding::kBits) {
      for (size_t i = 0; i < count; ++i) {
        distances[i] =
            DifferingBits(probe.as<char>(), rows[i], code_bytes_) * 2 / static_cast<float>(dimension_);
      }
      continue;
    }
    Dot(probe, {rows.data(), count}, distances);
    for (size_t i = 0; i < count; ++i) {
      distances[i] = std::clamp(1 - distances[i] * (probe.scale_ * ScaleOf(rows[i])), 0.0F, 2.0F);
    }
  }
}

std::vector<Neighbor> Rows::Measure(const Probe& probe, std::span<const Node> nodes) const {
  std::vector<float> distances(nodes.size());
  Measure(probe, nodes, distances.data());
  std::vector<Neighbor> measured(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) measured[i] = {distances[i], nodes[i]};
  return measured;
}

}  // namespace cairn::search
