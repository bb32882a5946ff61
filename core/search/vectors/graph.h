// A hierarchical navigable small world (Malkov and Yashunin) over rows that it does not own.
//
// Invariant: nodes are the rows' numbers, and each knows who links to it. So a removal leaves no
// tombstone: it mends the links that ran through the node, and the last node takes its number.
// Any number of threads may use the const members while none uses the others.
#pragma once

#include <random>
#include <span>
#include <vector>

#include "core/search/vectors/rows.h"

namespace cairn::search {

inline constexpr size_t kMinDegree = 4;
inline constexpr size_t kMaxDegree = 4096;

class Graph {
 public:
  // A node has up to `degree` links on each level, and twice that on the lowest.
  Graph(const Rows& rows, size_t degree);

  size_t size() const { return lowest_.size(); }
  size_t bytes() const;
  size_t LevelOf(Node node) const;
  size_t top_level() const { return top_level_; }
  std::span<const Node> Links(Node node, size_t level) const;

  // Links the row that has just been appended, choosing among the `effort` nearest that it finds.
  void Add(size_t effort);
  // Comes just before the row's removal.
  void Remove(Node node);

  // The `effort` nearest nodes that a walk finds, nearest first, to choose `count` from.
  std::vector<Neighbor> Search(const Probe& probe, size_t effort, size_t count) const;

 private:
  size_t DegreeAt(size_t level) const { return level == 0 ? 2 * degree_ : degree_; }
  // A count, and then room for the links.
  Node* ListOf(Node node, size_t level);
  const Node* ListOf(Node node, size_t level) const;
  bool Has(Node from, Node to, size_t level) const;
  void Link(Node from, Node to, size_t level);
  void Unlink(Node from, Node to, size_t level);

  // Improves `nearest`, which is in order, by walking one level from those nodes. It keeps no more than
  // `ties` at one distance, so that many copies of one vector cannot crowd out the way onward.
  void Walk(const Probe& probe, size_t level, size_t effort, size_t ties,
            std::vector<Neighbor>& nearest) const;
  std::vector<Neighbor> Descend(const Probe& probe, size_t to_level) const;
  std::vector<Neighbor> MeasureFrom(Node node, std::span<const Node> nodes) const;
  std::vector<Neighbor> ChooseLinks(std::vector<Neighbor> candidates) const;
  void Offer(const Neighbor& from, Node to, size_t level);
  void Bypass(Node node, size_t level);
  void Renumber(Node from, Node to);
  void ChooseEntry();

  const Rows& rows_;
  const size_t degree_;
  RowArray lowest_;
  CountedMap<Node, CountedVector<Node>> upper_;
  CountedDeque<CountedVector<Node>> sources_;  // Once for each link to the node, on any level.
  size_t link_count_ = 0;
  Node entry_ = 0;
  size_t top_level_ = 0;
  std::minstd_rand random_;
};

}  // namespace cairn::search
