#include "tests/sim/crash/cluster.h"

#include <glog/logging.h>

namespace cairn::test {
namespace {

using namespace std::chrono_literals;

constexpr io::Duration kTimeStep = 50ms;
constexpr size_t kMaxBytesOnTheWay = 64 << 10;

bool Carry(io::sim::Wire& from, io::sim::Wire& to) {
  const size_t room = kMaxBytesOnTheWay - std::min(kMaxBytesOnTheWay, to.to_server.size());
  const bool moves = room > 0 && !from.to_client.empty();
  to.to_server += from.to_client.substr(0, room);
  from.to_client.erase(0, room);
  const bool ends = from.server_closed && from.to_client.empty() && !to.client_ended;
  to.client_ended |= ends;
  const bool had_room = std::exchange(from.client_reads, from.to_client.size() < kMaxBytesOnTheWay);
  return ends || moves || had_room != from.client_reads;
}

}  // namespace

Cluster::Cluster(uint64_t seed, size_t nodes, const Words& flags)
    : random_(seed), clients_(nodes), isolated_(nodes) {
  for (size_t node = 0; node < nodes; ++node) {
    Machine& machine = machines_.emplace_back(random_.Next(), random_.Pick({0U, 0U, 20U}));
    machine.AddFlags(WordsOf("--threads", random_.Between(1, 3), "--port", node + 1, "--replica-announce-ip",
                             "node", flags));
    machine.OnDial([this, node](int64_t port, const std::shared_ptr<io::sim::Wire>& wire) {
      const auto other = static_cast<size_t>(port - 1);
      if (other >= size() || !machines_[other].running() || isolated_[node] || isolated_[other]) return false;
      machines_[other].Accept(
          links_.emplace_back(Link{node, other, wire, std::make_shared<io::sim::Wire>()}).accepted);
      return true;
    });
    Start(node);
  }
}

void Cluster::Start(size_t node) {
  const absl::Status status = machines_[node].Start();
  CHECK(status.ok()) << status;
  clients_[node] = nullptr;
}

void Cluster::Follow(size_t node, size_t primary) {
  machines_[node].AddFlags(WordsOf("--replicaof", "node", primary + 1));
  if (machines_[node].running())
    CHECK_EQ(Call(node, "REPLICAOF", "node", primary + 1).text.substr(0, 2), "OK");
}

void Cluster::Promote(size_t node) {
  machines_[node].AddFlags(WordsOf("--replicaof", "no", "one"));
  CHECK_EQ(Call(node, "REPLICAOF", "NO", "ONE").type, '+');
}

void Cluster::Disconnect(size_t node) {
  links_.remove_if([&](const Link& link) {
    if (link.from != node && link.to != node) return false;
    for (io::sim::Wire* wire : {link.dialled.get(), link.accepted.get()}) {
      wire->to_server.resize(random_.Below(wire->to_server.size() + 1));
      wire->client_ended = wire->client_reads = true;
    }
    return true;
  });
}

void Cluster::Vanish(size_t node) {
  links_.remove_if([&](const Link& link) { return link.from == node || link.to == node; });
}

TestClient& Cluster::client(size_t node) {
  if (clients_[node] == nullptr || clients_[node]->closed()) clients_[node] = &machines_[node].Connect();
  return *clients_[node];
}

Response Cluster::Await(size_t node, const PendingReply& reply) {
  RunUntil([&] { return reply.ready() || clients_[node]->closed(); });
  return reply.get();
}

std::string Cluster::Info(size_t node, const std::string& field) {
  TestClient& asker = machines_[node].Connect();
  const std::string text = asker.Call("INFO", "replication", "stats").text;
  asker.Close();
  const size_t name = text.find('\n' + field + ':');
  const size_t start = name + field.size() + 2;
  return name == std::string::npos ? "" : text.substr(start, text.find('\r', start) - start);
}

bool Cluster::Carry() {
  bool moved = false;
  for (const Link& link : links_) {
    if (isolated_[link.from] || isolated_[link.to]) {
      link.accepted->client_reads = link.accepted->to_client.size() < kMaxBytesOnTheWay;
      continue;
    }
    moved |= test::Carry(*link.dialled, *link.accepted);
    moved |= test::Carry(*link.accepted, *link.dialled);
  }
  links_.remove_if(
      [](const Link& link) { return link.dialled->server_closed && link.accepted->server_closed; });
  return moved;
}

void Cluster::Stir() {
  for (uint64_t left = random_.Below(60); left > 0; --left) {
    Machine& machine = machines_[random_.Below(size())];
    if (machine.running()) machine.Step();
    if (random_.OneIn(3)) Carry();
  }
}

bool Cluster::RunUntil(const std::function<bool()>& done, io::Duration limit) {
  for (; limit > io::Duration::zero(); limit -= kTimeStep) {
    do {
      for (Machine& machine : machines_) {
        if (machine.running()) machine.RunUntilIdle();
      }
      if (done()) return true;
    } while (Carry());
    for (Machine& machine : machines_) machine.clock().Advance(kTimeStep);
  }
  return false;
}

bool Cluster::Converge(size_t primary) {
  for (unsigned tries = 0; tries < 200; ++tries) {
    RunFor(4 * kTimeStep);
    bool agree = true;
    for (size_t node = 0; node < size(); ++node) {
      agree = agree &&
              (node == primary || (Info(node, "master_link_status") == "up" &&
                                   Info(node, "slave_repl_offset") == Info(primary, "master_repl_offset")));
    }
    if (agree) return true;
  }
  return false;
}

absl::StatusOr<State> Cluster::StateOf(size_t node) {
  return StateReader(machines_[node].server(), machines_[0].clock().UnixMillis(),
                     StateReader::Versions::kCount)
      .Read();
}

}  // namespace cairn::test
