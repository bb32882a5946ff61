// Client-side caching: tells clients when keys that they may have cached change. Any worker may call it.
//
// A namespace has a table only while one of its clients is tracking.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <shared_mutex>
#include <string>

#include "core/pubsub/courier.h"
#include "core/pubsub/tracking_table.h"
#include "core/server/feature.h"
#include "core/server/session.h"

namespace cairn {

struct TrackingOptions {
  ClientId redirect = 0;
  bool broadcast = false;
  bool opt_in = false;
  bool opt_out = false;
  bool no_loop = false;
  std::set<std::string> prefixes;
};

class Tracking final : public Feature {
 public:
  struct Tracked : Session::State {
    TrackingOptions options;
    bool opted = false;  // CLIENT CACHING came just before.
    std::shared_ptr<Cache> cache;
    std::shared_ptr<TrackingTable> table;
  };

  // PubSub must have been added.
  explicit Tracking(Server& server);

  // If it is tracking already, the prefixes add to those that it has.
  void Start(Session& session, TrackingOptions options);

  void End(Session& session) override;
  void Leave(Session& session) override;
  void Configure(const Config& config, const Config& old) override;
  void Observe(Session& session, const Request& request, Origin origin, const Status& status) override;
  void Tell(Worker& worker, Session* author, const Transaction::News& news) override;
  void AddInfo(Session& session, InfoWriter& info) override;

 private:
  using Names = std::shared_ptr<const std::vector<std::string>>;  // Null for every key.

  std::shared_ptr<TrackingTable> TableOf(NamespaceId space);
  void TellOfKeys(Worker& worker, ClientId author, NamespaceId space, std::span<const KeyId> keys);
  void Shrink(Worker& worker, NamespaceId space, TrackingTable& table, size_t most_keys);
  void Invalidate(Worker& worker, NamespaceId space, const std::shared_ptr<Cache>& cache, const Names& names);

  Server& server_;
  Courier& courier_;
  std::shared_mutex mutex_;
  std::map<NamespaceId, std::weak_ptr<TrackingTable>> tables_;
  std::atomic<size_t> sessions_ = 0;
};

Family TrackingCommands();

}  // namespace cairn
