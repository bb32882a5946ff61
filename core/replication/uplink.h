// A replica's link to its primary, which may be Cairn, Redis or Valkey: it connects, shakes hands, has an
// intake apply what comes, and connects again when that breaks. It runs as a job of the first worker.
//
// Invariant: nothing is applied unless, with every lock held, the link is still the one that is wanted.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>

#include "core/replication/intake.h"
#include "core/replication/primary_stream.h"
#include "core/server/guarded.h"
#include "core/server/helper_thread.h"

namespace cairn {

// What any thread may know of it.
struct UplinkState {
  enum class Phase : uint8_t { kWaiting, kConnecting, kHandshake, kSyncing, kUp, kHalted };

  uint64_t epoch = 0;  // Rises whenever the link is to be dropped.
  std::optional<PrimaryAddress> primary;
  bool hands_over = false;  // The primary is a replica of this server, and is to be promoted.
  Phase phase = Phase::kWaiting;
  bool follows_redis = false;
  std::optional<uint64_t> offset;
  io::Duration heard_at{};
  std::optional<io::Duration> down_since;  // Nothing if it has never been up.
  std::string last_error;
};

class Uplink {
 public:
  // `on_hand_over` is told whether the other server took over.
  Uplink(Server& server, std::function<void(bool)> on_hand_over);

  // Any thread may call these. The first needs every lock.
  void Follow(std::optional<PrimaryAddress> primary, bool hands_over);
  UplinkState state() const { return state_.Get(); }
  bool is_up() const { return is_up_.load(std::memory_order_relaxed); }
  void OnLogProgress();
  void StopThreads() { thread_.Stop(); }

  void Tick(Worker& worker);
  bool Step(Worker& worker);

 private:
  using Phase = UplinkState::Phase;

  void Connect(Worker& worker, const PrimaryAddress& primary);
  void Greet(Worker& worker, io::Socket socket, const std::string& host);
  // Parts of a mirror's step, as Intake::Take().
  absl::StatusOr<bool> Take(Worker& worker, std::string_view& input);
  absl::Status TakeAnswer(Worker& worker, std::string_view answer);
  void AskToSync(Worker& worker, bool of_cairn);
  void Acknowledge(Worker& worker, bool even_if_unchanged);
  void Drop(const absl::Status& why);
  void Show(Phase phase);

  Server& server_;
  const std::function<void(bool)> on_hand_over_;
  Guarded<UplinkState> state_;
  std::atomic<uint64_t> wanted_epoch_ = 0;
  std::atomic<bool> is_up_ = false;
  std::atomic<bool> awaits_log_ = false;

  uint64_t epoch_ = 0;
  uint64_t attempt_ = 0;
  Phase phase_ = Phase::kWaiting;
  io::Duration next_try_{};
  unsigned ticks_ = 0;
  std::unique_ptr<PrimaryStream> stream_;
  std::list<std::unique_ptr<PrimaryStream>> closing_;
  // For each answer that the handshake still awaits, whether an error in its place ends the attempt.
  std::deque<bool> awaited_answers_;
  bool asked_to_sync_ = false;
  LogPoint position_;
  std::optional<RedisPlace> redis_place_;
  std::unique_ptr<Intake> intake_;
  Mirror mirror_;

  // What has been applied, by the group of this server's log that holds it.
  std::deque<std::pair<GroupNumber, Intake::Progress>> unsynced_;
  Intake::Progress applied_;
  Intake::Progress durable_;
  bool owes_acknowledgement_ = false;
  HelperThread thread_;
};

}  // namespace cairn
