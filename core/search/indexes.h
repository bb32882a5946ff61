// The three kinds of live index: a named index's vectors, its texts, and a vector set's graph.
// What they hold may be read only under LiveIndex::Read().
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/search/data/annex.h"
#include "core/search/data/vector_set.h"
#include "core/search/live_index.h"
#include "core/search/text/text_index.h"
#include "core/search/vectors/vector_index.h"

namespace cairn::search {

// One part of a named index.
class AttachedIndex : public LiveIndex {
 public:
  explicit AttachedIndex(IndexSettings settings) : settings_(std::move(settings)) {}

  // Whether it is what these settings would build.
  virtual bool Suits(const IndexSettings& settings) const = 0;
  virtual bool wants_items_on_disk() const { return false; }

 protected:
  const IndexSettings settings_;
};

class AttachedVectors final : public AttachedIndex {
 public:
  static constexpr Part kPart = Part::kVector;
  using AttachedIndex::AttachedIndex;

  bool Suits(const IndexSettings& settings) const override;
  bool wants_items_on_disk() const override { return settings_.layout == Layout::kProduct; }
  // Null while it has none.
  const VectorIndex* vectors() const { return vectors_.get(); }

 private:
  void Put(std::string_view id, std::string_view value) override;
  void Erase(std::string_view id) override;

  std::unique_ptr<VectorIndex> vectors_;
};

class AttachedTexts final : public AttachedIndex {
 public:
  static constexpr Part kPart = Part::kText;
  using AttachedIndex::AttachedIndex;

  bool Suits(const IndexSettings& settings) const override { return settings.language == settings_.language; }
  const TextIndex& texts() const { return texts_; }

 private:
  void Put(std::string_view id, std::string_view value) override;
  void Erase(std::string_view id) override { texts_.Erase(id); }

  TextIndex texts_;
};

// It has the attributes too, so that a search needs nothing from the store.
class SetGraph final : public LiveIndex {
 public:
  explicit SetGraph(const SetShape& shape);

  // With the key's lock. The first is null unless something has asked for the second.
  static std::shared_ptr<SetGraph> Find(const Key& key);
  static std::shared_ptr<SetGraph> Of(const VectorSet& set);
  // With the key's lock: queues the next few of the elements that the set already had.
  void LoadSome(const VectorSet& set);

  const VectorIndex& vectors() const { return vectors_; }
  std::string_view AttributesOf(Node node) const { return vectors_.NoteOf(node).substr(sizeof(float)); }
  float RangeOf(Node node) const;
  // Nodes are ranked by their codes' true cosine. Redis's distance, which this gives them and sorts them
  // by, leaves in the error that quantising makes in their lengths.
  void ScoreAsRedis(const Probe& probe, float range, std::vector<Neighbor>& neighbors) const;

 private:
  void Put(std::string_view name, std::string_view value) override;
  void Erase(std::string_view name) override { vectors_.Erase(name); }

  const SetShape shape_;
  VectorIndex vectors_;
  std::optional<std::string> loaded_through_;  // Under the key's lock.
};

}  // namespace cairn::search
