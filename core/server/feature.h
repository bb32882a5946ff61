// How a layer above the server, such as tenancy or scripting, takes part in it.
//
// A feature adds its commands when it is made. Its hooks run on whichever worker has the occasion,
// and those on the command path only for sessions that have asked for them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/server/config.h"
#include "core/server/request.h"
#include "core/store/catalog.h"

namespace cairn {

class InfoWriter;
class Job;
class Session;
class Worker;

// Where a command was issued.
enum class Origin : uint8_t { kClient, kMulti, kScript };

class Feature {
 public:
  virtual ~Feature() = default;

  // For what only a real process does, such as serving a port. The first comes once the workers exist,
  // before recovery. The second comes as they begin to stop, also after a start that failed.
  virtual absl::Status Start() { return absl::OkStatus(); }
  virtual void Stop() {}
  // Once, after recovery and before any command. The transaction has the store to itself.
  virtual absl::Status Load(Transaction&) { return absl::OkStatus(); }
  // On a replica, after its primary has changed these definitions. Every lock is held.
  virtual absl::Status FollowCatalog(Transaction&, std::span<const CatalogChange>) {
    return absl::OkStatus();
  }
  // After a clean stop has made everything durable. The store can still be read, and nothing else uses it.
  virtual absl::Status Close() { return absl::OkStatus(); }
  // Ends the feature's own threads, before the engine and the workers' loops go. It may come twice.
  virtual void StopThreads() {}
  // The log has acknowledged more. Any thread may call it, with the log's lock held.
  virtual void OnLogProgress() {}
  // A namespace is being dropped. Every lock is held.
  virtual void ForgetNamespace(Transaction&, const Namespace&) {}
  // After every CONFIG SET.
  virtual void Configure(const Config& /*config*/, const Config& /*old*/) {}

  // A session is new or has been reset, and a session is about to be reset or closed.
  virtual void Begin(Session&) {}
  virtual void End(Session&) {}
  // A session is about to move to another namespace.
  virtual void Leave(Session&) {}
  // Before the input of a session in Mode::kSubscribed or kTracking is served.
  virtual void CatchUp(Session&) {}
  // Background work for a worker that is being made, or null.
  virtual std::shared_ptr<Job> MakeJob() { return nullptr; }
  // About ten times a second, on the first worker.
  virtual void Tick(Worker&) {}

  // For every session, before its next command, once Server::RefreshSessions() has been called.
  virtual void Refresh(Session&) {}
  // The channels and patterns that the session has subscribed to through this feature.
  using ChannelVisitor = absl::FunctionRef<void(std::string_view channel, bool is_pattern)>;
  virtual void ForEachChannel(Session&, ChannelVisitor) {}

  // Before a valid command of a session in Mode::kGuarded runs or is queued, and before a confined
  // session's command that reaches the whole server.
  virtual Status Permit(Session&, const Request&, Origin) { return {}; }
  // Whether a request that runs a script of this feature's is known to write nothing. No lock is held.
  virtual bool OnlyReads(Session&, const Request&) { return false; }
  // For every valid command, while some feature has asked the server to screen them. The first may
  // refuse it, and the second may keep it waiting. `flags` are, for EXEC, those of all its commands.
  virtual Status Screen(Session&, const Request&) { return {}; }
  virtual bool Holds(Session&, const Request&, CommandFlags /*flags*/) { return false; }
  // After a command of a session in Mode::kObserved, or of any while the server is observed. The
  // command's locks are still held.
  virtual void Observe(Session&, const Request&, Origin, const Status&) {}
  // After a command that took as long as Config::slow_micros() or longer.
  virtual void NoteSlow(Session&, const Request&, int64_t /*micros*/) {}
  // After a commit, with its locks still held. `author` is null for background work.
  virtual void Tell(Worker&, Session* /*author*/, const Transaction::News&) {}

  virtual void AddInfo(Session&, InfoWriter&) {}
};

// Who may connect, and as whom. The server has exactly one.
class Authenticator {
 public:
  virtual ~Authenticator() = default;

  // Whether a new connection is the default user without a password.
  virtual bool IsOpen() const = 0;
  virtual bool HasUser(std::string_view name) const = 0;
  // The users as `user` lines, or none if the configuration file is not where they are kept.
  virtual std::vector<std::string> LinesForConfig() const = 0;
  // A verified certificate says who a new session is. It stays as it was if there is no such user.
  virtual void Vouch(Session& session, std::string_view user) = 0;
  virtual Status Authenticate(Session& session, std::string_view user, std::string_view password) = 0;
};

}  // namespace cairn
