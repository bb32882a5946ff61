// Several machines, with a network between them and clocks that keep step. One thread runs all of it.
#pragma once

#include <deque>
#include <functional>
#include <list>

#include "tests/sim/crash/state.h"
#include "tests/support/machine.h"

namespace cairn::test {

// A node's port is its number plus one.
class Cluster {
 public:
  Cluster(uint64_t seed, size_t nodes, const Words& flags);

  size_t size() const { return machines_.size(); }
  Machine& operator[](size_t node) { return machines_[node]; }

  // It comes back in the role that it was last given.
  void Start(size_t node);
  void Follow(size_t node, size_t primary);
  void Promote(size_t node);
  // Its connections to the others end, and what was on its way is lost.
  void Disconnect(size_t node);
  // The same, but the others are not told.
  void Vanish(size_t node);
  // Nothing passes to or from it, and it is not told.
  void Isolate(size_t node, bool isolated) { isolated_[node] = isolated; }

  // On a connection of the node's own, which is made anew when it has closed.
  TestClient& client(size_t node);
  template <typename... Parts>
  Response Call(size_t node, const Parts&... parts) {
    return Await(node, client(node).Send(parts...));
  }
  Response Await(size_t node, const PendingReply& reply);
  std::string Info(size_t node, const std::string& field);

  // A few turns of each machine, in no fixed order.
  void Stir();
  bool RunUntil(const std::function<bool()>& done, io::Duration limit = std::chrono::minutes(2));
  void RunFor(io::Duration time) {
    RunUntil([] { return false; }, time);
  }
  // Until every other node has all that this one has.
  bool Converge(size_t primary);
  absl::StatusOr<State> StateOf(size_t node);

 private:
  struct Link {
    size_t from;
    size_t to;
    std::shared_ptr<io::sim::Wire> dialled;
    std::shared_ptr<io::sim::Wire> accepted;
  };

  // Returns whether it moved anything.
  bool Carry();

  io::sim::Random random_;
  std::deque<Machine> machines_;
  std::vector<TestClient*> clients_;
  std::vector<bool> isolated_;
  std::list<Link> links_;
};

}  // namespace cairn::test
