// The server's role, and the changes of it that REPLICAOF and FAILOVER make. Any worker may call it.
//
// Invariant: the role changes only while every lock is held, and a promotion raises the versions above any
// that the old primary may have given out.
#pragma once

#include <optional>

#include "core/replication/downlinks.h"
#include "core/replication/uplink.h"
#include "core/server/guarded.h"

namespace cairn {

struct Failover {
  enum class Stage : uint8_t { kPausing, kAwaitingReplica, kHandingOver, kHandedOver, kRefused };

  std::optional<PrimaryAddress> target;
  std::optional<io::Duration> deadline;
  bool forced = false;
  Stage stage = Stage::kPausing;
};

class Replication final : public Feature {
 public:
  explicit Replication(Server& server);

  absl::Status Load(Transaction& transaction) override;
  std::shared_ptr<Job> MakeJob() override;
  void Tick(Worker& worker) override;
  void OnLogProgress() override { uplink_.OnLogProgress(); }
  void StopThreads() override { uplink_.StopThreads(); }
  void Configure(const Config& config, const Config& old) override;
  Status Screen(Session& session, const Request& request) override;
  bool Holds(Session& session, const Request& request, CommandFlags flags) override;
  void AddInfo(Session& session, InfoWriter& info) override;

  // These need every lock.
  void BecomeReplica(Transaction& transaction, const PrimaryAddress& primary, bool hands_over = false);
  void BecomePrimary(Transaction& transaction);
  // The first is for when no failover is in progress, and the second for when one is.
  void BeginFailover(const Failover& failover);
  void AbortFailover(Transaction& transaction);

  bool fails_over() const { return fails_over_; }
  UplinkState uplink() const { return uplink_.state(); }
  // How much of the history this server has. It rises with every change.
  uint64_t offset() const;

 private:
  bool StepFailover(Worker& worker);
  void EndFailover();
  void SetPrimaryInConfig(const std::optional<PrimaryAddress>& primary);
  void AddUplinkInfo(const UplinkState& link, const Config& config, InfoWriter& info) const;

  Server& server_;
  Downlinks& downlinks_;
  Uplink uplink_;
  std::atomic<bool> fails_over_ = false;
  Guarded<Failover> failover_;
  bool screens_stale_reads_ = false;  // It changes with the settings, one change at a time.
};

Family ReplicationCommands();
Family FeedCommands();

}  // namespace cairn
