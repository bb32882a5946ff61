#include "core/search/vectors/graph.h"

#include <algorithm>
#include <limits>
#include <optional>

namespace cairn::search {
namespace {

constexpr size_t kMaxLevel = 15;
// Nodes that lie this close are copies, and must not use up each other's links.
constexpr float kSameDistance = 1e-6F;

// One for each thread, whichever graph it is in.
struct Scratch {
  // Starts a walk. A node has been seen in it if its mark is the result.
  uint8_t NewMark(size_t nodes) {
    if (marks.size() < nodes) marks.resize(nodes + nodes / 8);
    marked = std::max(marked, nodes);
    if (++mark == 0) {
      std::fill_n(marks.begin(), std::exchange(marked, nodes), 0);
      mark = 1;
    }
    return mark;
  }

  std::vector<uint8_t> marks;
  size_t marked = 0;
  uint8_t mark = 0;

  std::vector<Node> nodes;
  std::vector<float> distances;
  Probe added;
  Probe other;
};
thread_local Scratch own_scratch;

// During a walk, in a node's number: its links have been followed.
constexpr Node kFollowed = Node{1} << 31;

// Without branches, since they could not be predicted.
size_t PlaceOf(const std::vector<Neighbor>& sorted, float distance) {
  size_t first = 0;
  for (size_t left = sorted.size(); left > 1; left -= left / 2) {
    first += sorted[first + left / 2 - 1].distance <= distance ? left / 2 : 0;
  }
  return first + (sorted[first].distance <= distance ? 1 : 0);
}

void ReplaceOne(std::span<Node> nodes, Node old, Node replacement) {
  if (const auto found = std::find(nodes.begin(), nodes.end(), old); found != nodes.end())
    *found = replacement;
}

}  // namespace

Graph::Graph(const Rows& rows, size_t degree)
    : rows_(rows), degree_(degree), lowest_((1 + 2 * degree) * sizeof(Node)) {}

size_t Graph::bytes() const {
  return lowest_.bytes() + size() * sizeof(CountedVector<Node>) +
         (link_count_ + upper_.size() * (1 + degree_)) * sizeof(Node);
}

size_t Graph::LevelOf(Node node) const {
  const auto found = upper_.find(node);
  return found == upper_.end() ? 0 : found->second.size() / (1 + degree_);
}

const Node* Graph::ListOf(Node node, size_t level) const {
  if (level == 0) return reinterpret_cast<const Node*>(lowest_[node]);
  return &upper_.find(node)->second[(level - 1) * (1 + degree_)];
}

Node* Graph::ListOf(Node node, size_t level) {
  return const_cast<Node*>(std::as_const(*this).ListOf(node, level));
}

std::span<const Node> Graph::Links(Node node, size_t level) const {
  const Node* const list = ListOf(node, level);
  return {list + 1, *list};
}

bool Graph::Has(Node from, Node to, size_t level) const {
  const std::span<const Node> links = Links(from, level);
  return std::find(links.begin(), links.end(), to) != links.end();
}

void Graph::Link(Node from, Node to, size_t level) {
  Node* const list = ListOf(from, level);
  list[++*list] = to;
  sources_[to].push_back(from);
  ++link_count_;
}

void Graph::Unlink(Node from, Node to, size_t level) {
  Node* const list = ListOf(from, level);
  ReplaceOne({list + 1, *list}, to, list[*list]);
  --*list;
  ReplaceOne(sources_[to], from, sources_[to].back());
  sources_[to].pop_back();
  --link_count_;
}

void Graph::Walk(const Probe& probe, size_t level, size_t effort, size_t ties,
                 std::vector<Neighbor>& nearest) const {
  Scratch& scratch = own_scratch;
  const uint8_t mark = scratch.NewMark(size());
  scratch.nodes.resize(DegreeAt(0));
  scratch.distances.resize(DegreeAt(0));
  uint8_t* const marks = scratch.marks.data();
  Node* const fresh = scratch.nodes.data();
  float* const distances = scratch.distances.data();
  for (const Neighbor& start : nearest) marks[start.node] = mark;

  for (size_t next = 0; next < nearest.size();) {
    size_t count = 0;
    for (const Node link : Links(nearest[next].node, level)) {
      fresh[count] = link;
      count += std::exchange(marks[link], mark) != mark ? 1 : 0;
    }
    nearest[next].node |= kFollowed;
    rows_.Measure(probe, {fresh, count}, distances);
    for (size_t i = 0; i < count; ++i) {
      const bool full = nearest.size() >= effort;
      if (full && distances[i] >= nearest.back().distance) continue;
      const size_t place = PlaceOf(nearest, distances[i]);
      if (place >= ties && nearest[place - ties].distance == distances[i]) continue;
      if (full) nearest.pop_back();
      nearest.insert(nearest.begin() + static_cast<ptrdiff_t>(place), {distances[i], fresh[i]});
      next = std::min(next, place);
      __builtin_prefetch(lowest_[fresh[i]]);
      __builtin_prefetch(lowest_[fresh[i]] + kRowAlignment);
    }
    while (next < nearest.size() && (nearest[next].node & kFollowed) != 0) ++next;
  }
  for (Neighbor& found : nearest) found.node &= ~kFollowed;
}

std::vector<Neighbor> Graph::MeasureFrom(Node node, std::span<const Node> nodes) const {
  rows_.Aim(rows_[node], own_scratch.other);
  return rows_.Measure(own_scratch.other, nodes);
}

std::vector<Neighbor> Graph::Descend(const Probe& probe, size_t to_level) const {
  std::vector<Neighbor> nearest = rows_.Measure(probe, {&entry_, 1});
  for (size_t level = top_level_; level > to_level; --level) Walk(probe, level, 1, 1, nearest);
  return nearest;
}

std::vector<Neighbor> Graph::Search(const Probe& probe, size_t effort, size_t count) const {
  if (size() == 0) return {};
  std::vector<Neighbor> nearest = Descend(probe, 0);
  nearest.reserve(effort);
  Walk(probe, 0, effort, std::max(count, effort / 2), nearest);
  return nearest;
}

// A candidate is passed over if a chosen one lies nearer to it than the node does, so that the links
// point in different directions. An outlier would be left with one or two and be hard to find, so the
// nearest make up half of the degree.
std::vector<Neighbor> Graph::ChooseLinks(std::vector<Neighbor> candidates) const {
  std::vector<Node>& rest = own_scratch.nodes;
  const std::vector<Neighbor> nearest(candidates.data(),
                                      candidates.data() + std::min(degree_ / 2, candidates.size()));
  size_t chosen = 0;
  for (; chosen < std::min(degree_, candidates.size()); ++chosen) {
    rest.clear();
    for (size_t i = chosen + 1; i < candidates.size(); ++i) rest.push_back(candidates[i].node);
    const std::vector<Neighbor> apart = MeasureFrom(candidates[chosen].node, rest);
    const bool takes_copies = chosen < degree_ / 4;
    size_t kept = chosen + 1;
    for (size_t i = 0; i < apart.size(); ++i) {
      const Neighbor candidate = candidates[chosen + 1 + i];
      const bool stays =
          candidate.distance <= kSameDistance ? takes_copies : apart[i].distance >= candidate.distance;
      candidates[kept] = candidate;
      kept += stays ? 1 : 0;
    }
    candidates.resize(kept);
  }
  candidates.resize(chosen);
  for (const Neighbor& near : nearest) {
    const auto is_same = [&](const Neighbor& other) { return other.node == near.node; };
    if (candidates.size() < nearest.size() && std::none_of(candidates.begin(), candidates.end(), is_same))
      candidates.push_back(near);
  }
  return candidates;
}

// A full list takes the link by the same rule, in place of one that it stands in for or else the
// longest. No node loses its last source, and one that has none is never refused for its direction.
void Graph::Offer(const Neighbor& from, Node to, size_t level) {
  const std::span<const Node> links = Links(from.node, level);
  if (links.size() < DegreeAt(level)) return Link(from.node, to, level);
  const std::vector<Neighbor> lengths = MeasureFrom(from.node, links);
  const std::vector<Neighbor> apart = MeasureFrom(to, links);
  const bool needed = sources_[to].empty();
  std::optional<std::pair<bool, Neighbor>> worst;
  for (size_t i = 0; i < links.size(); ++i) {
    const bool shorter = lengths[i].distance <= from.distance;
    if (shorter && !needed && apart[i].distance <= from.distance) return;
    if ((shorter && !needed) || sources_[links[i]].size() == 1) continue;
    const std::pair rank(!shorter && apart[i].distance < lengths[i].distance, lengths[i]);
    if (!worst || *worst < rank) worst = rank;
  }
  if (!worst) return;
  Unlink(from.node, worst->second.node, level);
  Link(from.node, to, level);
}

void Graph::Add(size_t effort) {
  const auto node = static_cast<Node>(size());
  size_t top = 0;
  while (top < kMaxLevel && random_() % degree_ == 0) ++top;
  lowest_.Append();
  sources_.emplace_back();
  if (top > 0) upper_[node].resize(top * (1 + degree_));

  if (node > 0) {
    Probe& probe = own_scratch.added;
    rows_.Aim(rows_[node], probe);
    std::vector<Neighbor> nearest = Descend(probe, top);
    for (size_t level = std::min(top, top_level_) + 1; level-- > 0;) {
      Walk(probe, level, std::max(effort, degree_), std::max(effort, degree_) / 2, nearest);
      for (const Neighbor& neighbor : ChooseLinks(nearest)) {
        Link(node, neighbor.node, level);
        Offer(neighbor, node, level);
      }
    }
  }
  if (node == 0 || top > top_level_) {
    entry_ = node;
    top_level_ = top;
  }
}

// Each node that led here gets a link to the nearest place that this one led to, and each of those
// places that is left with few ways in gets one from the nearest of the others.
void Graph::Bypass(Node node, size_t level) {
  const std::vector<Node> targets(Links(node, level).begin(), Links(node, level).end());
  for (const Node target : targets) Unlink(node, target, level);
  std::vector<Node> around;
  for (const Node source : CountedVector<Node>(sources_[node])) {
    if ((level > 0 && LevelOf(source) < level) || !Has(source, node, level)) continue;
    Unlink(source, node, level);
    around.push_back(source);
  }

  std::vector<Node> options;
  const auto nearest_of = [&](Node origin, std::span<const Node> nodes, const auto& is_open) {
    options.clear();
    std::copy_if(nodes.begin(), nodes.end(), std::back_inserter(options),
                 [&](Node option) { return option != origin && is_open(option); });
    const std::vector<Neighbor> measured = MeasureFrom(origin, options);
    return measured.empty() ? std::nullopt
                            : std::optional(*std::min_element(measured.begin(), measured.end()));
  };
  for (const Node source : around) {
    const auto target = nearest_of(source, targets, [&](Node option) { return !Has(source, option, level); });
    if (target) Link(source, target->node, level);
  }
  around.insert(around.end(), targets.begin(), targets.end());
  for (const Node target : targets) {
    if (sources_[target].size() >= degree_ / 2) continue;
    const auto source = nearest_of(target, around, [&](Node option) { return !Has(option, target, level); });
    if (source) Offer(*source, target, level);
  }
}

void Graph::Renumber(Node from, Node to) {
  for (size_t level = LevelOf(from) + 1; level-- > 0;) {
    for (const Node target : Links(from, level)) ReplaceOne(sources_[target], from, to);
    for (const Node source : sources_[from]) {
      if (level > 0 && LevelOf(source) < level) continue;
      Node* const list = ListOf(source, level);
      ReplaceOne({list + 1, *list}, from, to);
    }
  }
  sources_[to] = std::move(sources_[from]);
  if (auto lists = upper_.extract(from)) upper_[to] = std::move(lists.mapped());
  if (entry_ == from) entry_ = to;
}

void Graph::ChooseEntry() {
  entry_ = 0;
  top_level_ = 0;
  for (const auto& [node, lists] : upper_) {
    const size_t level = lists.size() / (1 + degree_);
    if (level < top_level_ || (level == top_level_ && node > entry_)) continue;
    entry_ = node;
    top_level_ = level;
  }
}

void Graph::Remove(Node node) {
  for (size_t level = LevelOf(node) + 1; level-- > 0;) Bypass(node, level);
  upper_.erase(node);
  ShrinkIfSparse(upper_);
  const bool was_entry = node == entry_;
  if (const auto last = static_cast<Node>(size() - 1); node != last) Renumber(last, node);
  lowest_.Remove(node);
  sources_.pop_back();
  if (was_entry) ChooseEntry();
}

}  // namespace cairn::search
