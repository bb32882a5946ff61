#include "core/search/indexes.h"

#include <algorithm>

#include "core/search/data/packing.h"
#include "core/search/text/analyzer.h"

namespace cairn::search {
namespace {

constexpr size_t kElementsPerLoad = 8;
// From here on floats are so slow to fetch that a walk is better done on int8 codes.
constexpr size_t kLeastDimensionForCodes = 128;

VectorIndex::Shape ShapeOf(const IndexSettings& settings, size_t dimension) {
  VectorIndex::Shape shape{.dimension = dimension, .degree = settings.degree};
  if (settings.layout == Layout::kProduct) shape.coding = Coding::kProduct;
  if (settings.layout != Layout::kFloat32) return shape;
  shape.keeps_floats = dimension >= kLeastDimensionForCodes;
  if (!shape.keeps_floats) shape.coding = Coding::kFloat;
  return shape;
}

}  // namespace

bool AttachedVectors::Suits(const IndexSettings& settings) const {
  return settings.layout == settings_.layout && settings.degree == settings_.degree &&
         settings.effort == settings_.effort;
}

void AttachedVectors::Put(std::string_view id, std::string_view value) {
  std::vector<float> vector = FloatsOf(value);
  if (!vectors_) vectors_ = std::make_unique<VectorIndex>(ShapeOf(settings_, vector.size()));
  // Only a salvaged store can hold one that does not fit.
  if (vector.size() != vectors_->shape().dimension) return;
  Normalize(vector);
  vectors_->Put(id, vector, settings_.effort);
}

void AttachedVectors::Erase(std::string_view id) {
  if (vectors_) vectors_->Erase(id);
  if (vectors_ && vectors_->size() == 0) vectors_.reset();
}

void AttachedTexts::Put(std::string_view id, std::string_view value) {
  texts_.Put(id, TermsOf(value, settings_.language));
}

SetGraph::SetGraph(const SetShape& shape)
    : shape_(shape),
      vectors_({.coding = shape.coding, .dimension = shape.dimension, .degree = shape.degree}) {}

std::shared_ptr<SetGraph> SetGraph::Find(const Key& key) {
  return key.entry()->form() == Entry::Form::kTree ? key.entry()->trees().derived.Get<SetGraph>() : nullptr;
}

std::shared_ptr<SetGraph> SetGraph::Of(const VectorSet& set) {
  DerivedSlot& slot = set.items().key().entry()->trees().derived;
  const std::shared_ptr<SetGraph> found = slot.Get<SetGraph>();
  return found ? found : slot.Offer(std::make_shared<SetGraph>(set.shape()));
}

void SetGraph::LoadSome(const VectorSet& set) {
  const size_t first = loaded_through_ ? set.CountBefore(*loaded_through_, /*inclusive=*/true) : 0;
  std::vector<Change> changes;
  set.items().Walk(first + 1, kElementsPerLoad, Direction::kForward, [&](const Item& item) {
    changes.push_back({std::string(*VectorSet::ElementNameOf(item.key)), std::string(item.value)});
  });
  if (!changes.empty()) loaded_through_ = changes.back().id;
  // Whoever searches opens the key, and so waits for its group.
  Enqueue(std::move(changes), 0);
  if (first + kElementsPerLoad >= set.size()) MarkLoaded();
}

void SetGraph::Put(std::string_view name, std::string_view value) {
  const SetElement element = VectorSet::Decode(shape_, name, value);
  vectors_.Put(name, CodeOf(shape_, element), element.effort != 0 ? element.effort : kDefaultBuildEffort,
               Pack(element.range).append(element.attributes));
}

float SetGraph::RangeOf(Node node) const { return io::Load<float>(vectors_.NoteOf(node).data()); }

void SetGraph::ScoreAsRedis(const Probe& probe, float range, std::vector<Neighbor>& neighbors) const {
  if (shape_.coding != Coding::kInt8) return;
  for (Neighbor& neighbor : neighbors) {
    const float scale = (range / 127) * (RangeOf(neighbor.node) / 127);
    neighbor.distance = std::clamp(1 - vectors_.rows().DotOfCodes(probe, neighbor.node) * scale, 0.0F, 2.0F);
  }
  std::stable_sort(neighbors.begin(), neighbors.end(),
                   [](const Neighbor& a, const Neighbor& b) { return a.distance < b.distance; });
}

}  // namespace cairn::search
