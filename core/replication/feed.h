// Sends what a source makes down one connection, no faster than that takes it. It belongs to the
// connection's worker, and lends the source to a helper thread for each piece.
//
// Invariant: about a megabyte and one piece wait to be sent, however slow the receiver is.
#pragma once

#include <atomic>
#include <memory>

#include "core/replication/source.h"
#include "core/server/helper_thread.h"
#include "core/server/session.h"

namespace cairn {

class Feed : public std::enable_shared_from_this<Feed> {
 public:
  using MakeSource = absl::FunctionRef<std::unique_ptr<Source>(Snapshot::OnReady)>;

  // The connection gets nothing else from now on, and is closed at the source's end.
  static std::shared_ptr<Feed> Start(Session& session, HelperThread& thread, MakeSource make_source);
  Feed(Session& session, HelperThread& thread);

  // Any thread may call these.
  void OnLogProgress();
  // Once a second: sends `pulse`, and drops a receiver that has taken nothing for so long.
  void Tick(std::string pulse, io::Duration patience);

 private:
  void Post(std::function<void(Connection&)> task);
  void Pump(Connection& connection);
  void Take(Connection& connection, resp::Output output, const absl::StatusOr<Source::State>& state);

  Server& server_;
  HelperThread& thread_;
  const size_t worker_;
  const ClientId client_;
  std::unique_ptr<Source> source_;
  Source::State state_ = Source::State::kHasMore;
  bool producing_ = false;
  bool became_ready_ = false;
  uint64_t sent_bytes_ = 0;
  io::Duration moved_at_;
  std::atomic<bool> awaits_log_ = false;
};

}  // namespace cairn
