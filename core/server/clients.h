// What other workers may know of a connection, and the list of all of them. Any thread may use both.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/commands/command_table.h"
#include "core/server/guarded.h"
#include "core/store/namespace.h"
#include "io/socket.h"

namespace cairn {

using ClientId = uint64_t;

// Its worker renews this after each batch of commands.
struct ClientActivity {
  const CommandInfo* last_command = nullptr;
  int64_t last_active_millis = 0;
  NamespaceId space = kDefaultNamespace;
  Database db = 0;
  resp::Protocol protocol = resp::Protocol::kResp2;
  bool blocked = false;
  bool paused = false;  // CLIENT PAUSE holds its next command.
  uint32_t modes = 0;
  int64_t queued_commands = -1;  // Outside MULTI.
  size_t watched_keys = 0;
  size_t input_bytes = 0;
  size_t queued_bytes = 0;
  size_t output_bytes = 0;
  size_t output_chunks = 0;
  uint64_t commands = 0;
  uint64_t received_bytes = 0;
  uint64_t sent_bytes = 0;
};

// Commands change these.
struct ClientLabels {
  std::string name;
  std::string library_name;
  std::string library_version;
  std::string user = "default";
  size_t channels = 0;
  size_t patterns = 0;
  size_t shard_channels = 0;
  int64_t redirect = -1;  // Of its invalidations: 0 for none, and -1 when it is not tracking.
  bool tracks_prefixes = false;
};

enum class Transport : uint8_t { kPlain, kTls };

struct Client {
  ClientId id = 0;
  size_t worker = 0;
  int descriptor = -1;
  Transport transport = Transport::kPlain;
  io::Endpoint peer;
  io::Endpoint local;
  int64_t connected_millis = 0;

  Guarded<ClientActivity> activity;
  Guarded<ClientLabels> labels;
};

class Clients {
 public:
  explicit Clients(size_t workers) : counts_(workers) {}

  // Gives the client its id and the worker with the fewest. False if there are `limit` already.
  bool Add(const std::shared_ptr<Client>& client, size_t limit);
  void Remove(ClientId id);

  std::shared_ptr<Client> Find(ClientId id) const;
  // In order of id.
  std::vector<std::shared_ptr<Client>> All() const;
  size_t size() const;

 private:
  mutable std::mutex mutex_;
  ClientId last_id_ = 0;
  std::map<ClientId, std::shared_ptr<Client>> clients_;
  std::vector<size_t> counts_;
};

}  // namespace cairn
