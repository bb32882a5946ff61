#include "core/rdb/vector_set_codec.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <vector>

#include "core/search/vectors/graph.h"

namespace cairn::rdb {
namespace {

using search::Coding;
using search::Node;
using search::SetElement;
using search::SetShape;
using search::VectorSet;

constexpr uint64_t kHasProjection = 1;
constexpr uint64_t kHasAttributes = 2;
// Beside a node's level: each level's links are followed by the longest of them.
constexpr uint64_t kNamesLongestLink = 1 << 24;

constexpr size_t kElementsPerPart = 256;
constexpr uint64_t kMaxMatrixBytes = 512 << 20;
constexpr size_t kBuildEffort = 48;

uint64_t MatrixBytes(const SetShape& shape) {
  return uint64_t{shape.dimension} * shape.input_dimension * sizeof(float);
}

// Of what search::Project() multiplies by.
float MatrixEntry(const SetShape& shape, size_t index) {
  const float size = 1 / std::sqrt(static_cast<float>(shape.input_dimension));
  return std::popcount(index / shape.input_dimension & index % shape.input_dimension) % 2 == 0 ? size : -size;
}

uint64_t Join(float high, uint32_t low) { return uint64_t{std::bit_cast<uint32_t>(high)} << 32 | low; }

bool IsSound(Coding coding, const SetElement& element) {
  if (!(element.length >= 0) || !(element.range >= 0 && element.range <= 2)) return false;
  if (coding == Coding::kInt8) return element.code.find('\x80') == std::string_view::npos;
  const std::vector<float> unit =
      coding == Coding::kFloat ? search::FloatsOf(element.code) : std::vector<float>();
  return std::all_of(unit.begin(), unit.end(), [](float value) { return std::abs(value) <= 2; });
}

// Redis needs every link to go both ways.
class TwoWayGraph {
 public:
  explicit TwoWayGraph(const VectorSet& set)
      : rows_(set.shape().coding, set.shape().dimension), degree_(set.shape().degree) {
    search::Graph graph(rows_, degree_);
    set.Walk(0, set.size(), [&](const SetElement& element) {
      rows_.Append(search::CodeOf(set.shape(), element));
      graph.Add(kBuildEffort);
    });
    for (Node node = 0; node < graph.size(); ++node) links_.emplace_back(graph.LevelOf(node) + 1);
    // Every node's first link, then every node's second, so that those who come last are not left out.
    for (size_t rank = 0; rank < DegreeAt(0); ++rank) {
      for (Node node = 0; node < graph.size(); ++node) {
        for (size_t level = 0; level < links_[node].size(); ++level) {
          const std::span<const Node> links = graph.Links(node, level);
          if (rank < links.size()) Link(node, links[rank], level);
        }
      }
    }
  }

  std::vector<uint64_t> NumbersOf(Node node) const {
    std::vector<uint64_t> numbers = {node + uint64_t{1}, kNamesLongestLink | (links_[node].size() - 1)};
    search::Probe probe;
    rows_.Aim(rows_[node], probe);
    for (size_t level = 0; level < links_[node].size(); ++level) {
      const std::vector<search::Neighbor> links = rows_.Measure(probe, links_[node][level]);
      numbers.insert(numbers.end(), {links.size(), std::max(links.size(), DegreeAt(level))});
      for (const search::Neighbor& link : links) numbers.push_back(link.node + uint64_t{1});
      const auto longest = std::max_element(links.begin(), links.end());
      numbers.push_back(links.empty() ? 0 : Join(longest->distance, longest - links.begin()));
    }
    return numbers;
  }

 private:
  size_t DegreeAt(size_t level) const { return level == 0 ? 2 * degree_ : degree_; }

  void Link(Node a, Node b, size_t level) {
    std::vector<Node>& from_a = links_[a][level];
    std::vector<Node>& from_b = links_[b][level];
    // A node may outgrow its degree for the sake of one that has hardly any links.
    const size_t room =
        DegreeAt(level) + (std::min(from_a.size(), from_b.size()) < degree_ / 4 ? degree_ : 0);
    if (std::max(from_a.size(), from_b.size()) >= room || std::count(from_a.begin(), from_a.end(), b) > 0)
      return;
    from_a.push_back(b);
    from_b.push_back(a);
  }

  search::Rows rows_;
  const size_t degree_;
  std::vector<std::vector<std::vector<Node>>> links_;  // By node and level.
};

}  // namespace

uint64_t VectorSetReader::Number() {
  if (in_.Length() != kModuleUnsigned) in_.Fail("a vector set is damaged");
  return in_.Length();
}

std::string_view VectorSetReader::String() {
  if (in_.Length() != kModuleString) in_.Fail("a vector set is damaged");
  return in_.String();
}

VectorSetReader::VectorSetReader(Input& in) : in_(in) {
  const uint64_t dimension = Number();
  elements_left_ = Number();
  const uint64_t layout = Number();
  const uint64_t flags = Number();
  const uint64_t degree = layout >> 8 == 0 ? shape_.degree : layout >> 8;
  shape_.coding = static_cast<Coding>(layout & 0xff);
  shape_.dimension = dimension;
  shape_.degree = degree;
  has_attributes_ = (flags & kHasAttributes) != 0;
  if (dimension == 0 || dimension > search::kMaxDimension || elements_left_ == 0 ||
      shape_.coding > Coding::kBits || degree < search::kMinDegree || degree > search::kMaxDegree ||
      flags > (kHasProjection | kHasAttributes)) {
    in_.Fail("a vector set's header is damaged");
  }
  if ((flags & kHasProjection) != 0) ReadProjection();
}

void VectorSetReader::ReadProjection() {
  const uint64_t input_dimension = Number();
  shape_.input_dimension = input_dimension;
  const std::string_view matrix = String();
  if (input_dimension < shape_.dimension || input_dimension > search::kMaxDimension ||
      matrix.size() != MatrixBytes(shape_)) {
    return in_.Fail("a vector set's REDUCE matrix is damaged");
  }
  for (size_t i = 0; i < matrix.size() / sizeof(float); ++i) {
    if (std::abs(io::Load<float>(&matrix[i * sizeof(float)]) - MatrixEntry(shape_, i)) < 1e-6F) continue;
    return in_.Fail("Cairn cannot hold a vector set whose REDUCE matrix is not the one that Redis 8.8 makes");
  }
}

void VectorSetReader::ReadElement(VectorSet* set) {
  const std::string name(String());
  const std::string attributes(has_attributes_ ? String() : "");
  const std::string code(String());
  uint64_t last = 0;
  for (uint64_t left = Number(); left > 0 && in_.ok(); --left) last = Number();
  // Redis writes any bits for a range that it does not use.
  const SetElement element{
      .name = name,
      .code = code,
      .length = std::bit_cast<float>(static_cast<uint32_t>(last)),
      .range = shape_.coding == Coding::kInt8 ? std::bit_cast<float>(static_cast<uint32_t>(last >> 32)) : 0,
      .attributes = attributes};
  if (code.size() != search::CodeBytes(shape_.coding, shape_.dimension) || !IsSound(shape_.coding, element)) {
    in_.Fail("a vector set has a vector that is damaged or not finite");
  }
  if (set == nullptr || !in_.ok()) return;
  if (!set->exists()) set->Create(shape_);
  set->Put(element);
}

bool VectorSetReader::ReadPart(Key* key) {
  std::optional<VectorSet> set;
  if (key != nullptr) {
    Result<VectorSet> opened = VectorSet::Of(*key);
    opened.ok() ? void(set = *opened) : in_.Fail(opened.error().text());
  }
  for (size_t read = 0; read < kElementsPerPart && elements_left_ > 0 && in_.ok(); ++read, --elements_left_) {
    ReadElement(set ? &*set : nullptr);
  }
  if (elements_left_ == 0 && in_.Length() != kModuleEnd) in_.Fail("a vector set is damaged");
  return elements_left_ > 0;
}

bool CanWriteVectorSet(const Key& key) {
  const Result<VectorSet> set = VectorSet::Of(key);
  return set.ok() && MatrixBytes((*set).shape()) <= kMaxMatrixBytes;
}

void WriteVectorSet(const Key& key, Output& out) {
  const auto number = [&](uint64_t value) {
    out.Length(kModuleUnsigned);
    out.Length(value);
  };
  const auto string = [&](std::string_view bytes) {
    out.Length(kModuleString);
    out.String(bytes);
  };
  const VectorSet set = *VectorSet::Of(key);
  const SetShape& shape = set.shape();
  const bool has_attributes = set.header().with_attributes > 0;
  out.Length(kVectorSetModule);
  number(shape.dimension);
  number(set.size());
  number(shape.degree << 8 | static_cast<unsigned>(shape.coding));
  number((shape.input_dimension != 0 ? kHasProjection : 0) | (has_attributes ? kHasAttributes : 0));
  if (shape.input_dimension != 0) {
    std::vector<float> matrix(MatrixBytes(shape) / sizeof(float));
    for (size_t i = 0; i < matrix.size(); ++i) matrix[i] = MatrixEntry(shape, i);
    number(shape.input_dimension);
    string(search::BytesOfFloats(matrix));
  }

  const TwoWayGraph graph(set);
  Node node = 0;
  set.Walk(0, set.size(), [&](const SetElement& element) {
    string(element.name);
    if (has_attributes) string(element.attributes);
    string(element.code);
    const std::vector<uint64_t> links = graph.NumbersOf(node++);
    number(links.size() + 1);
    for (const uint64_t value : links) number(value);
    number(Join(element.range, std::bit_cast<uint32_t>(element.length)));
  });
  out.Length(kModuleEnd);
}

}  // namespace cairn::rdb
