// What the workers share: the engine, the commands, the settings, the clients and the features.
//
// It is assembled on one thread: Open(), then features, then every worker, then Load(). After that
// any thread may call it. It starts no thread and opens no socket; see process.h.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "core/commands/command_table.h"
#include "core/engine/engine.h"
#include "core/server/clients.h"
#include "core/server/config.h"
#include "core/server/feature.h"
#include "core/server/guarded.h"

namespace cairn {

class Connection;

inline constexpr Error kNoLongerPrimary(
    "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)");

// Clients choose features by the Redis version that a server reports.
inline constexpr std::string_view kRedisVersion = "8.8.0";
std::string_view CairnVersion();

// What the server asks of whatever runs it. Called from any thread.
class Host {
 public:
  virtual void RequestStop() = 0;
  // A script is past its time, and its worker will notice no request to stop.
  virtual void OnStuck() {}
  // Connects to a replica's primary, and blocks.
  virtual absl::StatusOr<io::Socket> Dial(const PrimaryAddress& primary) = 0;
  // It must not return to a process that goes on serving.
  virtual void Abort(const absl::Status& reason) = 0;

 protected:
  ~Host() = default;
};

class Server final : private EngineListener {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Open(Config config,
                                                      const persistence::Environment& environment,
                                                      Host& host);
  ~Server();

  template <typename T, typename... Arguments>
  T& AddFeature(Arguments&&... arguments) {
    auto feature = std::make_unique<T>(*this, std::forward<Arguments>(arguments)...);
    T& added = *feature;
    features_.push_back(feature.get());
    owned_features_.push_back(std::move(feature));
    return added;
  }
  // It must have been added.
  template <typename T>
  T& feature() const {
    for (Feature* candidate : features_) {
      // By address, which one static program makes unique. Comparing types would compare their names.
      if (&typeid(*candidate) == &typeid(T)) return static_cast<T&>(*candidate);
    }
    std::abort();
  }
  const std::vector<Feature*>& features() const { return features_; }
  CommandTable& commands() { return commands_; }
  Authenticator& authenticator() const { return *authenticator_; }
  void set_authenticator(Authenticator& authenticator) { authenticator_ = &authenticator; }

  Worker& AddWorker(size_t index, io::Loop& loop);
  // Recovers the data, while the workers answer -LOADING. Blocks.
  absl::Status Load();
  // Once every worker has drained. Blocks.
  absl::Status Close();
  // Ends the threads that could wake a worker's loop.
  void StopThreads();

  Engine& engine() const { return *engine_; }
  Host& host() const { return host_; }
  Clients& clients() { return clients_; }
  size_t worker_count() const { return workers_.size(); }
  Worker& worker(size_t index) const { return *workers_[index]; }
  const std::shared_ptr<Namespace>& default_namespace() const { return default_namespace_; }
  const std::string& run_id() const { return run_id_; }
  int64_t started_millis() const { return engine_->store().context().started; }

  // Runs `task` on the client's worker, unless the connection has closed by then.
  void PostTo(size_t worker, ClientId client, std::function<void(Connection&)> task);

  // Has the features look at every session again.
  void RefreshSessions();
  uint64_t session_epoch() const { return session_epoch_.load(std::memory_order_acquire); }

  // Whether the workers must keep out of the store, and whether clients must.
  bool recovering() const { return recovering_.load(std::memory_order_acquire); }
  bool loading() const { return loading_.load(std::memory_order_acquire); }
  // For a feature that goes on loading after Load(), on the workers.
  void HoldLoading() {
    load_outcome_.Update([](auto& outcome) { outcome.reset(); });
  }
  void EndLoading(const absl::Status& status);
  // After Load(): nothing while that goes on.
  std::optional<absl::Status> load_outcome() const { return load_outcome_.Get(); }

  // No reply leaves that depends on a later group than this one, which enough replicas have.
  static constexpr GroupNumber kEveryGroup = std::numeric_limits<GroupNumber>::max();
  GroupNumber replicated() const { return replicated_.load(); }
  void SetReplicated(GroupNumber group);
  // Whether writes are refused for want of replicas, and whether users and namespaces are a primary's.
  bool lacks_replicas() const { return lacks_replicas_.load(std::memory_order_relaxed); }
  void set_lacks_replicas(bool lacks) {
    if (lacks != lacks_replicas()) lacks_replicas_ = lacks;
  }
  bool follows_catalog() const { return follows_catalog_; }
  void set_follows_catalog(bool follows) { follows_catalog_ = follows; }

  // While any feature has asked, all of them observe every command.
  void AddObserver(int change) { observers_ += change; }
  bool observed() const { return observers_.load(std::memory_order_relaxed) > 0; }
  // While any feature has asked, every command passes all of their Screen() and Holds().
  void AddScreen(int change) { screens_ += change; }
  bool screens_commands() const {
    return loading() || observed() || screens_.load(std::memory_order_relaxed) > 0;
  }

  std::shared_ptr<const Config> config() const;
  uint64_t config_generation() const { return config_generation_.load(std::memory_order_acquire); }
  // Applies `change` to a copy of the settings, which takes their place if it succeeds.
  Status Reconfigure(const std::function<Status(Config&)>& change);

 private:
  Server(Config config, Host& host, uint64_t seed);

  void OnLogProgress() override;
  void OnJobReady() override;
  void OnDiskFailure(const absl::Status& status) override { host_.Abort(status); }

  Host& host_;
  const std::string run_id_;
  std::unique_ptr<Engine> engine_;
  std::shared_ptr<Namespace> default_namespace_;
  CommandTable commands_;
  Clients clients_;
  std::vector<std::unique_ptr<Feature>> owned_features_;
  std::vector<Feature*> features_;
  Authenticator* authenticator_ = nullptr;
  std::vector<std::unique_ptr<Worker>> workers_;

  std::mutex reconfigure_mutex_;
  mutable std::mutex config_mutex_;
  std::shared_ptr<const Config> config_;

  alignas(64) std::atomic<uint64_t> config_generation_ = 1;
  std::atomic<uint64_t> session_epoch_ = 0;
  std::atomic<bool> recovering_ = true;
  std::atomic<bool> loading_ = true;
  std::atomic<bool> lacks_replicas_ = false;
  std::atomic<bool> follows_catalog_ = false;
  std::atomic<int> observers_ = 0;
  std::atomic<int> screens_ = 0;
  alignas(64) std::atomic<GroupNumber> replicated_ = kEveryGroup;
  Guarded<std::optional<absl::Status>> load_outcome_;
};

}  // namespace cairn
