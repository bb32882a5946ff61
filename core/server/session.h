// What one connection has chosen and begun: its namespace, database and protocol, its MULTI and its
// watches. Only its worker touches it.
#pragma once

#include <functional>
#include <memory>
#include <typeindex>
#include <vector>

#include "core/server/clients.h"
#include "core/server/request.h"
#include "core/store/transaction.h"

namespace cairn {

class Connection;
class PageFetcher;
class Server;
class Worker;
struct BlockedCommand;

// A session in none of these takes the dispatcher's shortest path.
enum class Mode : uint32_t {
  kUnauthenticated = 1 << 0,
  kInMulti = 1 << 1,
  kGuarded = 1 << 2,     // Features are asked to permit each command.
  kObserved = 1 << 3,    // Features are told of each command.
  kSubscribed = 1 << 4,  // Under RESP2, only some commands are allowed.
  kMuted = 1 << 5,       // CLIENT REPLY OFF.
  kSkipsReply = 1 << 6,  // CLIENT REPLY SKIP.
  kNoTouch = 1 << 7,
  kNoEvict = 1 << 8,
  kMonitor = 1 << 9,
  kTracking = 1 << 10,
  kConfined = 1 << 11,  // Its user is bound to a namespace, and may learn nothing of the rest.
  kReplica = 1 << 12,   // It is being sent the data: a replica, a backup or an export.
};

struct QueuedCommands {
  std::vector<OwnedRequest> requests;
  size_t bytes = 0;
  Database db = 0;       // At MULTI.
  bool spoiled = false;  // One was refused, so EXEC will be.
};

// The keys that a session watches.
class Watches {
 public:
  struct Watched {
    KeyId key;
    Deadline deadline;
  };

  void Add(Interests& interests, KeyId key, Deadline deadline);
  void Clear(Interests& interests);
  const std::vector<Watched>& keys() const { return keys_; }
  // With their locks held.
  bool Broken(Deadline now) const;

 private:
  Watch watch_;
  std::vector<Watched> keys_;
};

class Session {
 public:
  // What a feature keeps for one session.
  struct State {
    virtual ~State() = default;
  };

  Session(Worker& worker, std::shared_ptr<Client> client);
  Session(const Session&) = delete;

  Worker& worker() const { return worker_; }
  Server& server() const;
  Transaction& store() const;
  Client& client() const { return *client_; }
  ClientId id() const { return client_->id; }

  const std::shared_ptr<Namespace>& space() const { return space_; }
  Database db() const { return db_; }
  void Select(std::shared_ptr<Namespace> space, Database db);
  resp::Protocol protocol() const { return protocol_; }
  void set_protocol(resp::Protocol protocol) { protocol_ = protocol; }

  uint32_t modes() const { return modes_; }
  bool In(Mode mode) const { return (modes_ & static_cast<uint32_t>(mode)) != 0; }
  void Set(Mode mode, bool on) {
    on ? modes_ |= static_cast<uint32_t>(mode) : modes_ &= ~static_cast<uint32_t>(mode);
  }

  QueuedCommands& queued() { return queued_; }
  Watches& watches() { return watches_; }
  // Leaves MULTI and drops the watches.
  void EndMulti();

  // To and from the state of a new connection.
  void Begin();
  void End();

  // Holds the command's reply, and every later command, until `ready` returns true. It is asked about
  // once a millisecond, and writes the reply.
  void Await(std::function<bool(Reply&)> ready) {
    awaited = std::move(ready);
    interrupted = true;
  }
  void CloseAfterReply() { closing = interrupted = true; }
  // Shows other workers how things stand.
  void PublishActivity();

  // Made on first use, and gone after End().
  template <typename T>
  T& state() {
    if (T* const found = find_state<T>()) return *found;
    return static_cast<T&>(*states_.emplace_back(typeid(T), std::make_unique<T>()).second);
  }
  template <typename T>
  T* find_state() const {
    for (const auto& [type, state] : states_) {
      if (type == typeid(T)) return static_cast<T*>(state.get());
    }
    return nullptr;
  }

  // Between the dispatcher and the connection.
  bool interrupted = false;  // The next command must not run yet.
  bool closing = false;
  bool moves_pages = false;  // The values of its last batch were too large to lie with their keys.
  std::function<bool(Reply&)> awaited;
  std::function<void(Connection&)> on_sent;
  std::shared_ptr<BlockedCommand> blocked;
  std::shared_ptr<PageFetcher> fetcher;
  bool was_confined = false;  // At any time. RESET does not forget it.
  unsigned failed_locks = 0;  // Of the command that is next.
  ClientActivity activity;

 private:
  Worker& worker_;
  const std::shared_ptr<Client> client_;
  std::shared_ptr<Namespace> space_;
  Database db_ = 0;
  resp::Protocol protocol_ = resp::Protocol::kResp2;
  uint32_t modes_ = 0;
  QueuedCommands queued_;
  Watches watches_;
  std::vector<std::pair<std::type_index, std::unique_ptr<State>>> states_;
};

// For a command that changes something outside the store, which an undone transaction would not put back.
template <Handler::OnSession kChange>
Status NeverUndone(Args args, Session& session, Reply& reply) {
  if (session.In(Mode::kInMulti) && session.store().undo().enabled()) {
    return Error("ERR this command is not allowed in a transaction that a quota or a time limit may undo");
  }
  return kChange(args, session, reply);
}

}  // namespace cairn
