// Named vectors, and the nearest of them to a query that pass a test.
//
// Any number of threads may use the const members while none uses the others.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/search/vectors/graph.h"

namespace cairn::search {

inline constexpr size_t kDefaultDegree = 16;
inline constexpr size_t kDefaultBuildEffort = 64;
inline constexpr size_t kMaxBuildEffort = 4096;
inline constexpr size_t kDefaultSearchEffort = 48;

class VectorIndex {
 public:
  // Under Coding::kProduct the rows are int8 until this many can train a codebook.
  static constexpr size_t kTrainingRows = 2048;

  struct Shape {
    Coding coding = Coding::kInt8;
    size_t dimension = 0;
    size_t degree = kDefaultDegree;
    bool keeps_floats = false;  // Beside the codes, to put what a walk finds in its true order.
  };

  struct Query {
    Probe coded;
    Probe exact;
  };
  struct Wanted {
    size_t count = 10;
    size_t effort = kDefaultSearchEffort;
    bool exhaustive = false;
  };
  // Asked at most once for a node, and nearer nodes first.
  using Test = std::optional<absl::FunctionRef<bool(Node)>>;

  explicit VectorIndex(const Shape& shape);
  VectorIndex(const VectorIndex&) = delete;

  const Shape& shape() const { return shape_; }
  size_t size() const { return elements_.size(); }
  size_t bytes() const;
  const Rows& rows() const { return rows_; }
  const Graph& graph() const { return graph_; }

  std::optional<Node> Find(std::string_view name) const;
  std::string_view NameOf(Node node) const { return elements_[node].name; }
  std::string_view NoteOf(Node node) const { return elements_[node].note; }

  // Both add or replace. The second is for an index that keeps no floats and trains no codebook.
  void Put(std::string_view name, std::span<const float> unit, size_t effort);
  void Put(std::string_view name, const Code& code, size_t effort, std::string_view note);
  void Erase(std::string_view name);

  Query QueryOf(std::span<const float> unit) const;
  Query QueryOf(const Code& code) const;
  // Nearest first. There are fewer than wanted only if no more pass the test.
  std::vector<Neighbor> Search(const Query& query, const Wanted& wanted, const Test& test) const;

 private:
  struct Element {
    CountedString name;
    CountedString note;
  };

  std::vector<Neighbor> Scan(const Query& query, size_t count, const Test& test) const;
  void Refine(const Query& query, std::vector<Neighbor>& found) const;
  void Train();

  const Shape shape_;
  Rows rows_;
  std::optional<Rows> floats_;
  Graph graph_;
  CountedDeque<Element> elements_;
  CountedMap<std::string_view, Node> nodes_;  // The names are the elements'.
  std::unique_ptr<Codebook> in_training_;
};

}  // namespace cairn::search
