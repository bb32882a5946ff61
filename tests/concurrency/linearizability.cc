#include "linearizability.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace cairn::test {
namespace {

// How many of each client's operations have taken effect, and the outcome.
using Point = std::pair<std::vector<size_t>, Model>;

// The clients whose next operation began before any other's next had ended.
std::vector<size_t> WhoMayGoNext(const History& history, const std::vector<size_t>& done) {
  std::vector<size_t> clients;
  uint64_t first_return = UINT64_MAX;
  for (size_t client = 0; client < history.size(); ++client) {
    if (done[client] == history[client].size()) continue;
    clients.push_back(client);
    first_return = std::min(first_return, history[client][done[client]].returned);
  }
  std::erase_if(clients, [&](size_t client) { return history[client][done[client]].invoked > first_return; });
  return clients;
}

size_t Depth(const Point& point) {
  return std::accumulate(point.first.begin(), point.first.end(), size_t{0});
}

std::string Describe(const History& history, const Point& stuck) {
  std::string text = fmt::format("After {} operations, none of these can be next:", Depth(stuck));
  for (const size_t client : WhoMayGoNext(history, stuck.first)) {
    const Operation& operation = history[client][stuck.first[client]];
    Model model = stuck.second;
    text += fmt::format("\n  client {}: {} answered {}, not {}", client, operation.request, operation.reply,
                        operation.apply(model));
  }
  return text;
}

}  // namespace

std::optional<std::string> FindViolation(const History& history) {
  Point deepest(std::vector<size_t>(history.size()), Model());
  std::vector<Point> untried = {deepest};
  absl::flat_hash_set<Point> seen;
  while (!untried.empty()) {
    const Point point = std::move(untried.back());
    untried.pop_back();
    const std::vector<size_t> clients = WhoMayGoNext(history, point.first);
    if (clients.empty()) return std::nullopt;
    if (Depth(point) > Depth(deepest)) deepest = point;
    for (const size_t client : clients) {
      Point next = point;
      const Operation& operation = history[client][next.first[client]++];
      if (operation.apply(next.second) == operation.reply && seen.insert(next).second)
        untried.push_back(std::move(next));
    }
  }
  return Describe(history, deepest);
}

}  // namespace cairn::test
