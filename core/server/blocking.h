// One worker's part in blocking commands: it queues its own, times them out, and serves anyone's.
//
// Invariant: when a transaction makes a key ready, the commands that wait for it run, oldest first,
// before its locks are released. So no other command can take what they were waiting for.
#pragma once

#include <optional>

#include "core/server/blocked_command.h"
#include "core/server/session.h"

namespace cairn {

class Blocking {
 public:
  explicit Blocking(Worker& worker) : worker_(worker) {}

  // With the keys' locks held.
  void Block(Session& session, const Request& request, const BlockRequest& wanted);
  // Takes a session's command, which has been claimed or served, out of every queue.
  void Forget(Session& session);

  // After a commit: breaks watches, tells the features, and serves whoever waits.
  void TellNews(Session* author);

  void ExpireTimeouts(io::Duration now);
  // Runs the commands whose time has come to try again. No command may be in progress.
  void RetryDue(io::Duration now);
  // For either, or `latest` if that is sooner.
  io::Duration NextDue(io::Duration latest) const;

 private:
  void RetryIn(BlockedCommand& blocked, int64_t millis);
  void ServeAll(std::vector<KeyId> ready);
  void Announce(Session* author, std::vector<KeyId>& ready);
  void ServeKey(const KeyId& key, std::vector<KeyId>& ready);
  bool Serve(const std::shared_ptr<BlockedCommand>& blocked);

  Worker& worker_;
  BlockedCommand::Timeouts timeouts_;
  BlockedCommand::Timeouts retries_;
};

}  // namespace cairn
