// This server's side of whatever takes its data: replicas, backups and exports. Any worker may call it.
//
// Invariant: under replica-acks, the server releases no reply that depends on a group until that many
// replicas have it on disk. One that waits too long is replaced by an error, never released.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "core/replication/feed.h"
#include "core/server/guarded.h"
#include "core/server/server.h"

namespace cairn {

// What a replica has said of itself.
struct ReplicaState {
  std::string host;
  int64_t port = 0;
  std::string store;    // "0" if it keeps no files.
  bool online = false;  // It has all that came before some group.
  uint64_t offset = 0;
  GroupNumber applied = 0;
  GroupNumber durable = 0;
  io::Duration heard_at{};

  int64_t LagSeconds(io::Duration now) const {
    return std::chrono::floor<std::chrono::seconds>(now - heard_at).count();
  }
  // Whether it counts for min-replicas-to-write.
  bool IsPrompt(io::Duration now, const ReplicationConfig& config) const {
    return online && LagSeconds(now) <= config.max_lag_seconds;
  }
};

class Downlinks final : public Feature {
 public:
  explicit Downlinks(Server& server);

  absl::Status Load(Transaction& transaction) override;
  void Configure(const Config& config, const Config& old) override;
  void End(Session& session) override;
  void Tick(Worker& worker) override;
  void OnLogProgress() override;
  void StopThreads() override;
  void AddInfo(Session& session, InfoWriter& info) override;

  void StartReplica(Session& session, const LogPoint& position, ReplicaState state);
  void StartBackup(Session& session, const LogPoint& position);
  void StartExport(Session& session, RdbRequest request);

  // Replicas get the message after all that this worker has committed or seen.
  void Relay(Worker& worker, const Frame::Envelope& envelope, std::string_view channel,
             std::string_view message);

  // `told` has the offset and the groups. The groups are 0 until the replica is online.
  void Acknowledge(Session& session, const ReplicaState& told);
  std::vector<ReplicaState> Replicas() const;

  // With every lock held. The replies that still wait for replicas fail.
  void BecomeReplica();
  void BecomePrimary(GroupNumber last);

 private:
  struct Link {
    std::shared_ptr<Feed> feed;
    size_t worker = 0;
    bool in_frames = true;
    std::optional<ReplicaState> replica;
    std::shared_ptr<Bulletins> bulletins;  // Of a replica.
  };

  void Add(Session& session, Link link);
  static std::string Pulse(const ReplicationConfig& config);
  // With the mutex held.
  void Recount(const ReplicationConfig& config);
  // Each worker calls `then` when it has done so.
  void FailRepliesUpTo(GroupNumber group, const std::string& error,
                       const std::function<void()>& then = nullptr);

  Server& server_;
  mutable std::mutex mutex_;
  std::map<ClientId, Link> links_;
  Guarded<std::shared_ptr<const std::vector<std::shared_ptr<Feed>>>> feeds_;  // For the log's threads.
  std::atomic<bool> has_links_ = false;
  bool is_primary_ = true;
  // What the log had acknowledged at each of the latest ticks.
  std::deque<std::pair<io::Duration, GroupNumber>> history_;
  unsigned ticks_ = 0;
  std::atomic<uint64_t> whole_syncs_ = 0;
  std::atomic<uint64_t> resumed_syncs_ = 0;
  std::atomic<uint64_t> failed_resumptions_ = 0;
  HelperThread replica_thread_;
  HelperThread backup_thread_;
};

}  // namespace cairn
