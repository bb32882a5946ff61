// Carries messages from the worker that makes them to the workers of those who get them.
//
// Invariant: one worker's letters reach another in order, and are in its inbox before the replies of
// the commands that made them leave. A worker empties its inbox before it serves a recipient, so a
// client that has seen a PUBLISH or a write answered finds the message ahead of any later reply.
//
// Successive messages to one audience share a letter, so a pipeline costs each subscriber one copy.
// Each call is made on the worker that it is given.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "core/pubsub/directory.h"
#include "core/server/clients.h"
#include "core/store/partition.h"
#include "resp/reply.h"

namespace cairn {

class Server;
class Worker;

class Courier {
 public:
  explicit Courier(Server& server);

  // Both wait for the log to cover what the worker's transaction has written or read.
  void Send(Worker& from, const std::shared_ptr<Audience>& audience, std::span<const std::string_view> words);
  using Errand = std::function<void(Connection&, GroupNumber)>;
  void Send(Worker& from, size_t worker, ClientId client, Errand errand);

  // Sends the worker's letters now and not when its commands are done, and delivers those for it.
  void Exchange(Worker& worker);

 private:
  struct Letter {
    GroupNumber group = 0;
    // Either messages to an audience. RESP2 and RESP3 differ only in each one's first byte.
    std::shared_ptr<Audience> audience;
    std::string messages;
    std::vector<size_t> starts;
    // Or an errand to one client.
    ClientId client = 0;
    Errand errand;
  };
  using Letters = std::vector<Letter>;

  struct alignas(64) Desk {
    std::vector<Letters> outboxes;  // By worker.
    bool has_outgoing = false;
    resp::Reply encoder;

    alignas(64) std::mutex mutex;
    Letters inbox;
    std::atomic<bool> has_incoming = false;
  };

  Letters& Outbox(Worker& from, size_t to);
  void Dispatch(Worker& from);
  static void Deliver(Worker& worker, Letter& letter);

  Server& server_;
  std::vector<Desk> desks_;
};

}  // namespace cairn
