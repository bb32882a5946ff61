// One thread's loop and connections. It runs their commands itself, on the shared store.
//
// A turn reaps completions and runs what arrived, commits the log, lets go of the replies that the
// log now covers, and does a slice of background work. Only its thread may call it, unless noted.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/server/blocking.h"
#include "core/server/dispatcher.h"
#include "core/server/poll_policy.h"
#include "core/server/send_queue.h"
#include "core/server/stats.h"

namespace cairn {

class Connection;
class Scratch;

class Worker {
 public:
  Worker(Server& server, size_t index, io::Loop& loop);
  ~Worker();

  void Turn();
  // For a long command to call about once a millisecond. Keeps the log moving, and serves the other
  // connections' commands that need no lock.
  void TurnWhileBusy();
  // Stops running commands. Turns go on until has_drained(), so that held replies still leave.
  void Stop() { stopping_ = true; }
  bool has_drained() const;

  // Takes a new connection, and gives it to the worker that has the fewest.
  void Accept(io::Socket socket, Transport transport = Transport::kPlain);
  // Null once it has closed.
  Connection* Find(ClientId id) const;
  void ForEachConnection(absl::FunctionRef<void(Connection&)> visit) const;

  // Any thread may call these.
  io::Loop& loop() const { return loop_; }
  void WakeIfAwaitingLog();
  void WakeForJobs();
  // The latest Server::session_epoch() that all of its sessions have seen.
  uint64_t refreshed_epoch() const { return refreshed_epoch_.load(std::memory_order_acquire); }
  WorkerStats& stats() { return stats_; }
  const KeyStats& key_stats() const { return transaction_->stats(); }

  Server& server() const { return server_; }
  size_t index() const { return index_; }
  const io::Clock& clock() const { return clock_; }
  const Config& config() const { return *config_; }
  Transaction& transaction() const { return *active_transaction_; }
  Workplace& workplace() { return workplace_; }
  Dispatcher& dispatcher() { return *active_dispatcher_; }
  Blocking& blocking() { return blocking_; }
  OutputPool& outputs() { return outputs_; }
  uint64_t turn() const { return turn_; }
  bool stopping() const { return stopping_; }
  // The last group that a reply may depend on.
  GroupNumber acknowledged() const;

  // Brings the time and the settings up to date, before commands or jobs.
  void BeginWork();
  void RefreshConfig();
  void ReplyWithError(std::string_view text, Reply& reply);
  // The next error only passes on one that has been counted.
  void PassOnError() { error_is_counted_ = true; }

  // Has the connection run again: in this turn or the next, after a short while, or once the log has
  // acknowledged `group`.
  void Schedule(Connection& connection);
  void Park(Connection& connection);
  void Hold(Connection& connection, GroupNumber group);
  // Destroys it at the end of the turn.
  void Release(Connection& connection);

  // Runs `task` once the commands or jobs in progress are done, before their replies leave.
  void Defer(std::function<void()> task) { deferred_.push_back(std::move(task)); }
  void RunDeferred() {
    for (size_t i = 0; i < deferred_.size(); ++i) std::exchange(deferred_[i], nullptr)();
    deferred_.clear();
  }

  std::unique_ptr<Scratch> TakeScratch();
  void GiveBack(std::unique_ptr<Scratch> scratch);

 private:
  void Adopt(io::Socket socket, std::shared_ptr<Client> client);
  void Drain(std::vector<Connection*>& list, bool Connection::*listed, void (Connection::*action)());
  void NoteLongestTurn(io::Duration now);
  void RunWaiting(io::Duration now);
  bool CommitAndRelease();
  void Tick();
  void StepJobs(io::Duration slice);
  void CloseIdleClients();
  void RefreshSessions();
  void DestroyReleased();
  io::Duration TimeToSleep(io::Duration now);

  Server& server_;
  const size_t index_;
  io::Loop& loop_;
  const io::Clock& clock_;
  persistence::LogWriter* const log_;
  const std::unique_ptr<Transaction> transaction_;
  std::shared_ptr<const Config> config_;
  uint64_t config_generation_ = 0;
  uint64_t session_epoch_ = 0;
  WorkerStats stats_;
  Dispatcher dispatcher_;
  Transaction stand_in_transaction_;
  Dispatcher stand_in_dispatcher_;
  Transaction* active_transaction_;
  Dispatcher* active_dispatcher_ = &dispatcher_;
  Blocking blocking_;
  Workplace workplace_;
  OutputPool outputs_;
  std::unique_ptr<Scratch> scratch_;

  absl::flat_hash_map<ClientId, std::unique_ptr<Connection>> connections_;
  std::vector<Connection*> scheduled_;
  std::vector<Connection*> parked_;
  std::vector<Connection*> held_;
  std::vector<Connection*> released_;
  std::vector<Connection*> spare_list_;
  std::vector<std::function<void()>> deferred_;

  uint64_t turn_ = 0;
  io::Duration sleep_{};
  PollPolicy poll_policy_;
  io::Duration next_tick_{};
  io::Duration next_cpu_reading_{};
  std::optional<io::Duration> last_cpu_;
  uint64_t ticks_ = 0;
  unsigned parked_turns_ = 0;
  bool stopping_ = false;
  bool error_is_counted_ = false;

  GroupNumber awaited_group_ = 0;
  GroupNumber released_group_ = 0;
  GroupNumber earliest_held_group_ = std::numeric_limits<GroupNumber>::max();
  std::vector<std::shared_ptr<Job>> jobs_;

  alignas(64) std::atomic<bool> awaits_log_ = false;
  std::atomic<bool> jobs_ready_ = false;
  std::atomic<uint64_t> refreshed_epoch_ = 0;
};

}  // namespace cairn
