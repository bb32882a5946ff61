#include "core/replication/cluster_commands.h"

#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

constexpr int64_t kSlots = 16384;

// Only the part in the first braces counts, if there is one. The sum is CRC-16/XMODEM.
int64_t SlotOf(std::string_view key) {
  const size_t open = key.find('{');
  const size_t close = open == std::string_view::npos ? open : key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  uint16_t sum = 0;
  for (const char byte : key) {
    sum ^= static_cast<uint8_t>(byte) << 8;
    for (int bit = 0; bit < 8; ++bit) sum = sum << 1 ^ ((sum & 0x8000) != 0 ? 0x1021 : 0);
  }
  return sum % kSlots;
}

// Unless the settings say otherwise, the address at which this client has reached the server.
PrimaryAddress AddressOf(Session& session) {
  const Config& config = session.worker().config();
  const io::Endpoint& local = session.client().local;
  const bool is_unix = local.kind == io::Endpoint::Kind::kUnix;
  return {!config.cluster_host.empty() ? config.cluster_host
          : is_unix                    ? "127.0.0.1"
                                       : local.host(),
          config.cluster_port != 0 ? config.cluster_port
          : is_unix                ? config.port
                                   : local.port()};
}

void Slots(Args, Session& session, Reply& reply) {
  const PrimaryAddress address = AddressOf(session);
  reply.Array(1);
  reply.Array(3);
  reply.Integer(0);
  reply.Integer(kSlots - 1);
  reply.Array(4);
  reply.Bulk(address.host);
  reply.Integer(address.port);
  reply.Bulk(session.server().run_id());
  reply.Map(0);
}

void Shards(Args, Session& session, Reply& reply) {
  const PrimaryAddress address = AddressOf(session);
  reply.Array(1);
  reply.Map(2);
  reply.Bulk("slots");
  reply.Array(2);
  reply.Integer(0);
  reply.Integer(kSlots - 1);
  reply.Bulk("nodes");
  reply.Array(1);
  reply.Map(7);
  for (const std::string_view word : {"id", session.server().run_id().c_str(), "port"}) reply.Bulk(word);
  reply.Integer(address.port);
  for (const std::string_view word :
       {"ip", address.host.c_str(), "endpoint", address.host.c_str(), "role", "master", "replication-offset"})
    reply.Bulk(word);
  reply.Integer(0);
  reply.Bulk("health");
  reply.Bulk("online");
}

void Nodes(Args, Session& session, Reply& reply) {
  const PrimaryAddress address = AddressOf(session);
  reply.Verbatim(fmt::format("{} {}:{}@0 myself,master - 0 0 1 connected 0-{}\n", session.server().run_id(),
                             address.host, address.port, kSlots - 1));
}

void Info(Args, Session&, Reply& reply) {
  reply.Verbatim(fmt::format(
      "cluster_state:ok\r\ncluster_slots_assigned:{0}\r\ncluster_slots_ok:{0}\r\n"
      "cluster_slots_pfail:0\r\ncluster_slots_fail:0\r\n"
      "cluster_known_nodes:1\r\ncluster_size:1\r\ncluster_current_epoch:1\r\ncluster_my_epoch:1\r\n",
      kSlots));
}

void KeySlot(Args args, Session&, Reply& reply) { reply.Integer(SlotOf(args[0])); }
void OwnId(Args, Session& session, Reply& reply) { reply.Bulk(session.server().run_id()); }
// There is no other node to be sent to.
void Agree(Args, Session&, Reply& reply) { reply.Ok(); }
void RefuseReset(Args, Session&, Reply& reply) { reply.Error("ERR an emulated cluster cannot be reset"); }

template <void (*kAnswer)(Args, Session&, Reply&)>
Status IfEmulated(Args args, Session& session, Reply& reply) {
  if (session.worker().config().cluster_mode == ClusterMode::kOff)
    return Error("ERR This instance has cluster support disabled");
  kAnswer(args, session, reply);
  return {};
}

template <void (*kAnswer)(Args, Session&, Reply&)>
constexpr Command Row(std::string_view name, int arity, std::string_view summary,
                      std::string_view syntax = {}) {
  return {.name = name,
          .arity = arity,
          .flags = kLoading | kStale | (arity == 1 ? kFast : 0),
          .categories = arity == 1 ? category::kConnection : 0,
          .run = Handler::InNamespace(IfEmulated<kAnswer>),
          .syntax = syntax,
          .summary = summary};
}

constexpr Command kCommands[] = {
    Row<Slots>("cluster|slots", 2, "Says that this node has every slot."),
    Row<Shards>("cluster|shards", 2, "Describes the one shard."),
    Row<Nodes>("cluster|nodes", 2, "Describes the one node."),
    Row<Info>("cluster|info", 2, "Says that the cluster is well."),
    Row<KeySlot>("cluster|keyslot", 3, "Gives a key's slot.", "key"),
    Row<OwnId>("cluster|myid", 2, "Gives this node's id."),
    {.name = "cluster|reset",
     .arity = -2,
     .flags = kNoScript | kStale,
     .categories = category::kAdmin | category::kDangerous,
     .run = Handler::InNamespace(IfEmulated<RefuseReset>),
     .syntax = "[HARD | SOFT]",
     .summary = "Is refused."},
    Row<Agree>("asking", 1, "Is accepted in an emulated cluster."),
    Row<Agree>("readonly", 1, "Is accepted in an emulated cluster."),
    Row<Agree>("readwrite", 1, "Is accepted in an emulated cluster."),
};

}  // namespace

Family ClusterCommands() { return {"cluster", 0, kCommands}; }

}  // namespace cairn
