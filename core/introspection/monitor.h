// MONITOR. The server is observed only while some connection monitors it. Any worker may call it.
#pragma once

#include <optional>
#include <shared_mutex>
#include <vector>

#include "core/server/clients.h"
#include "core/server/feature.h"

namespace cairn {

class Server;

class Monitor final : public Feature {
 public:
  explicit Monitor(Server& server) : server_(server) {}

  void Add(Session& session);

  void End(Session& session) override;
  void Leave(Session& session) override { End(session); }
  void Observe(Session& session, const Request& request, Origin origin, const Status& status) override;

 private:
  struct Watcher {
    ClientId client = 0;
    size_t worker = 0;
    std::optional<NamespaceId> only;  // For a tenant.
  };

  void Show(Session& author, std::string lines);

  Server& server_;
  std::shared_mutex mutex_;
  std::vector<Watcher> watchers_;
};

}  // namespace cairn
