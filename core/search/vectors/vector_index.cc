#include "core/search/vectors/vector_index.h"

#include <algorithm>
#include <numeric>

namespace cairn::search {
namespace {

// A walk measures several rows for each that it keeps, and out of order. Past these a scan is quicker.
constexpr size_t kScanRowsPerEffort = 8;
constexpr size_t kMaxWalkEffort = 16384;
constexpr size_t kWidening = 4;

bool IsSame(const Code& a, const Code& b) { return a.bytes == b.bytes && a.scale == b.scale; }

}  // namespace

VectorIndex::VectorIndex(const Shape& shape)
    : shape_(shape),
      rows_(shape.coding == Coding::kProduct ? Coding::kInt8 : shape.coding, shape.dimension),
      graph_(rows_, shape.degree) {
  if (shape.keeps_floats) floats_.emplace(Coding::kFloat, shape.dimension);
  if (shape.coding == Coding::kProduct) in_training_ = std::make_unique<Codebook>(shape.dimension);
}

size_t VectorIndex::bytes() const {
  return rows_.bytes() + (floats_ ? floats_->bytes() : 0) + graph_.bytes() + size() * sizeof(Element) +
         nodes_.capacity() * sizeof(*nodes_.begin());
}

std::optional<Node> VectorIndex::Find(std::string_view name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? std::nullopt : std::optional(found->second);
}

void VectorIndex::Put(std::string_view name, std::span<const float> unit, size_t effort) {
  if (floats_) {
    const Code exact{BytesOfFloats(unit)};
    if (const std::optional<Node> old = Find(name); old && IsSame((*floats_)[*old], exact)) return;
    Erase(name);
    floats_->Append(exact);
  }
  std::string bytes;
  Put(name, rows_.Encode(unit, bytes), effort, {});
  if (in_training_ && size() >= kTrainingRows) Train();
}

void VectorIndex::Put(std::string_view name, const Code& code, size_t effort, std::string_view note) {
  if (const std::optional<Node> old = Find(name)) {
    if (IsSame(rows_[*old], code)) return void(elements_[*old].note = CountedString(note));
    Erase(name);
  }
  elements_.push_back({CountedString(name), CountedString(note)});
  nodes_.emplace(elements_.back().name, size() - 1);
  rows_.Append(code);
  graph_.Add(effort);
}

void VectorIndex::Erase(std::string_view name) {
  const auto erased = nodes_.extract(name);
  if (!erased) return;
  const Node node = erased.mapped();
  graph_.Remove(node);
  rows_.Remove(node);
  if (floats_) floats_->Remove(node);
  if (node + 1 != size()) {
    nodes_.erase(elements_.back().name);
    std::swap(elements_[node], elements_.back());
    nodes_.emplace(elements_[node].name, node);
  }
  elements_.pop_back();
  ShrinkIfSparse(nodes_);
}

// One part for each vector that is put, so that no single write pays for all of them.
void VectorIndex::Train() {
  const auto decode = [&](Node node, size_t first, std::span<float> values) {
    const Code code = rows_[node];
    for (size_t i = 0; i < values.size() && first + i < shape_.dimension; ++i) {
      values[i] = static_cast<float>(static_cast<int8_t>(code.bytes[first + i])) * code.scale;
    }
  };
  std::vector<float> values(kTrainingRows * kPartWidth);
  for (Node node = 0; node < kTrainingRows; ++node) {
    decode(node, in_training_->trained_parts() * kPartWidth, {&values[node * kPartWidth], kPartWidth});
  }
  in_training_->TrainNextPart(values);
  if (in_training_->trained_parts() < in_training_->parts()) return;

  Rows coded(Coding::kProduct, shape_.dimension, std::move(in_training_));
  values.resize(shape_.dimension);
  std::string bytes;
  for (Node node = 0; node < size(); ++node) {
    decode(node, 0, values);
    coded.Append(coded.Encode(values, bytes));
  }
  rows_ = std::move(coded);
}

VectorIndex::Query VectorIndex::QueryOf(std::span<const float> unit) const {
  Query query;
  rows_.Aim(unit, query.coded);
  if (floats_) floats_->Aim(unit, query.exact);
  return query;
}

VectorIndex::Query VectorIndex::QueryOf(const Code& code) const {
  Query query;
  rows_.Aim(code, query.coded);
  return query;
}

std::vector<Neighbor> VectorIndex::Scan(const Query& query, size_t count, const Test& test) const {
  std::vector<Node> nodes(size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::vector<Neighbor> rest =
      floats_ ? floats_->Measure(query.exact, nodes) : rows_.Measure(query.coded, nodes);
  const auto is_further = [](const Neighbor& a, const Neighbor& b) { return b < a; };
  std::make_heap(rest.begin(), rest.end(), is_further);
  std::vector<Neighbor> found;
  for (; found.size() < count && !rest.empty(); rest.pop_back()) {
    std::pop_heap(rest.begin(), rest.end(), is_further);
    if (!test || (*test)(rest.back().node)) found.push_back(rest.back());
  }
  return found;
}

void VectorIndex::Refine(const Query& query, std::vector<Neighbor>& found) const {
  std::vector<Node> nodes(found.size());
  std::transform(found.begin(), found.end(), nodes.begin(), [](const Neighbor& near) { return near.node; });
  found = floats_->Measure(query.exact, nodes);
  std::sort(found.begin(), found.end());
}

// The walk never sees the test, which costs far more than a distance. It is put to what the walk
// finds, in order, and the walk is widened until enough have passed.
std::vector<Neighbor> VectorIndex::Search(const Query& query, const Wanted& wanted, const Test& test) const {
  absl::flat_hash_map<Node, bool> verdicts;
  const auto passes = [&](Node node) {
    if (!test) return true;
    const auto [verdict, is_new] = verdicts.try_emplace(node);
    if (is_new) verdict->second = (*test)(node);
    return verdict->second;
  };
  const size_t count = std::min(wanted.count, size());
  const size_t needed = floats_ ? count + count / 4 + 2 : count;
  for (size_t effort = std::max(wanted.effort, needed);
       !wanted.exhaustive && effort <= std::min(kMaxWalkEffort, size() / kScanRowsPerEffort);
       effort *= kWidening) {
    const std::vector<Neighbor> nearest = graph_.Search(query.coded, effort, needed);
    std::vector<Neighbor> found;
    found.reserve(needed);
    // The far end of a walk is the least sure, so each node that fails brings the end closer.
    for (size_t rank = 0; rank + (rank - found.size()) / 2 < nearest.size() && found.size() < needed;
         ++rank) {
      if (passes(nearest[rank].node)) found.push_back(nearest[rank]);
    }
    if (found.size() < needed) continue;
    if (floats_) Refine(query, found);
    found.resize(count);
    return found;
  }
  return Scan(query, count, passes);
}

}  // namespace cairn::search
