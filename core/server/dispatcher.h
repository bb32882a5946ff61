// Everything that happens around a handler, once for all commands: permission, locks, pages from
// disk, quotas, the commit and the error reply. Each worker has one.
//
// Invariant: a command runs with all of its locks or not at all, and holds none when RunBatch() returns.
#pragma once

#include <optional>
#include <span>

#include "core/engine/engine.h"
#include "core/server/blocked_command.h"
#include "core/server/command_timer.h"
#include "core/server/feature.h"
#include "core/server/request.h"
#include "core/server/session.h"

namespace cairn {

class Dispatcher {
 public:
  // The last two leave no trace, and the same request must be run again.
  enum class Outcome : uint8_t { kDone, kTryLater, kAwaitsPages };

  // One that `stands_in` serves the worker's other connections while a long command has its store.
  Dispatcher(Worker& worker, Transaction& transaction, bool stands_in);

  // Looks up a request's command and hashes its first key.
  [[gnu::always_inline]] void Prepare(Argv argv, Request& request) const {
    Prepare(commands_.Resolve(argv), argv, request);
  }
  [[gnu::always_inline]] void Prepare(const CommandInfo* command, Argv argv, Request& request) const {
    const bool valid = command != nullptr && CommandTable::Fits(*command, argv);
    request.command = command;
    request.argv = argv;
    request.valid = valid;
    request.key_hash =
        valid && command->first_key != 0 ? transaction_.store().Hash(argv[command->first_key]).hash : 0;
  }
  Request Prepare(Argv argv) const {
    Request request;
    Prepare(argv, request);
    return request;
  }

  // The same, whatever the command has been renamed to.
  Request PrepareByRow(Argv argv) const;

  // False while recovery has the store to itself.
  bool may_touch_store() const;

  // Runs requests in order until one cannot run, interrupts the session, or takes the reply past
  // `reply_limit`. Removes those that ran.
  Outcome RunBatch(Session& session, std::span<const Request>& requests, size_t request_bytes, Reply& reply,
                   size_t reply_limit);

  // For EXEC and scripts: runs a valid command inside the current transaction, and writes its reply
  // or its error. It fails only if the whole transaction is over a quota, and so will be undone.
  Status RunNested(Session& session, const Request& request, Origin origin, Reply& reply);
  // The error for a command with these flags, if this is a replica, or if replicas, memory or the disk were
  // lacking when this batch began.
  Status CheckRoom(CommandFlags flags);
  // With its locks or the token held. Returns its offer, if it would block again.
  std::optional<BlockRequest> RunBlocked(const BlockedCommand& blocked, Reply& reply);
  // Whether the session's user may run the request, as the rules now stand.
  Status Permit(Session& session, const Request& request, Origin origin);

  // Commits, tells of the changes and unlocks.
  void FinishBackgroundWork();

  // A command that fetches pages itself then throws PageMiss, to wait for them.
  PageFetcher& FetcherOf(Session& session);

  CommandTimer& timer() { return timer_; }
  // For a handler that has the session: the command that the client sent.
  const CommandInfo& outermost_command() const { return *outermost_; }
  // Whether the command in progress is inside EXEC or a script.
  bool nested() const { return nesting_ > 0; }

 private:
  static constexpr Error kReplyTooLarge{"ERR the reply would be larger than 1 GB"};

  // What a request needs as a whole. For EXEC, that covers the commands that it will run.
  struct Needs {
    CommandFlags flags = 0;
    int64_t writes = 0;
    std::span<const OwnedRequest> queued;

    static Needs Of(const CommandInfo& command) {
      return {command.flags, command.Has(command_flag::kWrite) ? 1 : 0};
    }
    void Add(const CommandInfo& command) {
      flags |= command.flags | (command.Has(command_flag::kLocksAsItGoes) ? command_flag::kWide : 0);
      writes += Of(command).writes;
    }
  };

  // For requests that are invalid, or of a session in some mode.
  Outcome RunScreened(Session& session, const Request& request, Reply& reply);
  Status Screen(Session& session, const Request& request);
  Status Enqueue(Session& session, const Request& request, Reply& reply);

  Outcome Execute(Session& session, const Request& request, const Needs& needs, Reply& reply);
  // With the locks held: what to return in place of running the command, if anything.
  std::optional<Outcome> Admit(Session& session, const Request& request, const Needs& needs, Reply& reply);
  // Both unlock. The first is for a command that has changed nothing.
  Outcome Abandon(const Request& request, const Needs& needs, Reply::Mark start, Reply& reply,
                  Outcome outcome);
  Outcome Conclude(Session& session, const Request& request, const Needs& needs, Status status,
                   Status committed, Reply::Mark start, Reply& reply);

  WriteGate Gate();
  bool IsPrimarysToChange(CommandFlags flags) const;
  bool MustWait(Session& session, const Request& request, const Needs& needs);
  static bool NeedsLocks(const Request& request, const Needs& needs);
  bool Lock(Session& session, const Request& request, const Needs& needs);
  bool LockSeveral(Session& session, const Request& request, const Needs& needs);
  Status Charge(int64_t writes);
  void Refund(int64_t writes);
  Status Invoke(Session* session, const Request& request, Reply& reply);
  void Refuse(const Request& request, const Error& error, Reply& reply);
  void Fail(const Request& request, const Error& error, Reply::Mark start, Reply& reply);
  void Observe(Session& session, const Request& request, Origin origin, const Status& status);

  bool Foresee(Session& session, const Request& request);
  void FetchAhead(Session& session, std::span<const Request> requests);

  Worker& worker_;
  Server& server_;
  const CommandTable& commands_;
  Transaction& transaction_;
  const CommandInfo* const exec_;
  const bool stands_in_;
  CommandTimer timer_;
  unsigned nesting_ = 0;
  const CommandInfo* outermost_ = nullptr;

  // For the batch in progress.
  std::optional<WriteGate> gate_;
  size_t batch_bytes_ = 0;
  bool screens_all_ = false;
  bool observed_ = false;
  bool script_has_paid_ = false;
};

}  // namespace cairn
