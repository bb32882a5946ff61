// Vectors of one coding and dimension, numbered without gaps, and the distances to them. A distance
// is one less the cosine, so it lies between 0 and 2.
//
// Any number of threads may use the const members while none uses the others.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/search/vectors/code.h"
#include "core/search/vectors/codebook.h"
#include "core/search/vectors/row_array.h"

namespace cairn::search {

using Node = uint32_t;

struct Neighbor {
  float distance = 0;
  Node node = 0;

  bool operator<(const Neighbor& other) const {
    return distance < other.distance || (distance == other.distance && node < other.node);
  }
};

// What rows are measured from, laid out for the kernels.
class Probe {
 private:
  friend class Rows;

  struct alignas(kRowAlignment) Line {
    char bytes[kRowAlignment];
  };
  char* Reset(size_t bytes);
  template <typename T>
  const T* as() const {
    return reinterpret_cast<const T*>(lines_.data());
  }

  std::vector<Line> lines_;
  float scale_ = 1;
};

class Rows {
 public:
  // Only Coding::kProduct has a codebook.
  Rows(Coding coding, size_t dimension, std::unique_ptr<const Codebook> codebook = nullptr);

  Coding coding() const { return coding_; }
  size_t size() const { return array_.size(); }
  size_t bytes() const { return array_.bytes() + (codebook_ ? codebook_->bytes() : 0); }

  Code operator[](Node node) const;
  void Append(const Code& code);
  // The last row takes its place.
  void Remove(Node node) { array_.Remove(node); }

  // The code of a unit vector, with the scale that gives it unit length too. `bytes` holds it.
  Code Encode(std::span<const float> unit, std::string& bytes) const;

  void Aim(const Code& code, Probe& probe) const;
  void Aim(std::span<const float> unit, Probe& probe) const;
  // With neither scale. Not for Coding::kBits.
  float DotOfCodes(const Probe& probe, Node node) const;
  void Measure(const Probe& probe, std::span<const Node> nodes, float* distances) const;
  std::vector<Neighbor> Measure(const Probe& probe, std::span<const Node> nodes) const;

 private:
  bool has_scale() const { return coding_ == Coding::kInt8 || coding_ == Coding::kProduct; }
  float ScaleOf(const char* row) const;
  void Dot(const Probe& probe, RowList rows, float* dots) const;

  Coding coding_;
  size_t dimension_;
  size_t code_bytes_;
  std::unique_ptr<const Codebook> codebook_;
  RowArray array_;  // The code, zeros, and in the last four bytes any scale. A probe has zeros there.
};

}  // namespace cairn::search
