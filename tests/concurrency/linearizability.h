// Decides whether a recorded history could have come from one command at a time, each taking effect
// at some instant between its request and its reply.
//
// It is Wing and Gong's search, with Lowe's memory of the states already tried.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cairn::test {

// What a server holds, as far as the checked commands go.
struct Model {
  std::map<std::string, int64_t> numbers;
  std::map<std::string, std::deque<std::string>> lists;  // None is empty.

  bool operator==(const Model&) const = default;
  template <typename State>
  friend State AbslHashValue(State state, const Model& model) {
    return State::combine(std::move(state), model.numbers, model.lists);
  }
};

struct Operation {
  std::string request;  // For the report.
  // Changes the model, and returns the reply that it would give.
  std::function<std::string(Model&)> apply;
  std::string reply;
  // On any clock that all clients share.
  uint64_t invoked = 0;
  uint64_t returned = 0;
};

// For each client, its operations in order. A client has one in progress at a time.
using History = std::vector<std::vector<Operation>>;

// Null if the history is linearizable from an empty model. Otherwise it lists the operations of which
// none could follow the longest order found.
std::optional<std::string> FindViolation(const History& history);

}  // namespace cairn::test
