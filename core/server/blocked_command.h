// A command that waits for a key. The worker that makes the key ready runs it, under the locks that
// it still holds, and mails the reply to the command's own worker.
#pragma once

#include <map>
#include <optional>

#include "core/server/clients.h"
#include "core/server/request.h"
#include "core/store/interests.h"
#include "io/clock.h"

namespace cairn {

struct BlockedCommand final : Waiter {
  using Timeouts = std::multimap<io::Duration, ClientId>;

  explicit BlockedCommand(const Request& request) : command(request) {}

  // Takes it out of kWaiting, unless it has been served. Waits while another worker is trying to.
  bool Claim(State next) {
    for (unsigned tries = 0;; io::Relax(++tries)) {
      State seen = State::kWaiting;
      if (state.compare_exchange_strong(seen, next)) return true;
      if (seen == State::kDone) return false;
    }
  }

  // Fixed before any other worker can see it.
  OwnedRequest command;
  ClientId client = 0;
  size_t worker = 0;
  std::shared_ptr<Namespace> space;
  Database db = 0;
  resp::Protocol protocol = resp::Protocol::kResp2;
  Type type = Type::kList;

  // Written by whoever serves it.
  resp::Output reply;
  GroupNumber needed_group = 0;
  int64_t micros = 0;

  // Its own worker's.
  std::vector<std::pair<KeyId, Interests::Queue::iterator>> places;
  std::optional<Timeouts::iterator> timeout;
  std::optional<Timeouts::iterator> retry;
};

}  // namespace cairn
