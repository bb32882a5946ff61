// The right to wait for a partition while holding others. One worker has it at a time, and no other
// ever waits while it holds a lock, so there is no deadlock.
//
// A free token goes to whoever asks, which keeps it busy. A worker that has waited too long draws a
// ticket, and tickets go first, in order.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "io/spin_lock.h"

namespace cairn {

class alignas(64) Token {
 public:
  using Ticket = std::optional<uint32_t>;

  // Uses up the ticket if it succeeds.
  bool TryTake(Ticket& ticket, bool starving) {
    if (starving && !ticket) ticket = drawn_.fetch_add(1);
    if (served_.load() != ticket.value_or(drawn_.load()) || !lock_.LockBriefly()) return false;
    PassTurn(ticket);
    return true;
  }
  void Release() { lock_.unlock(); }

  // For a worker that no longer needs its ticket. It must go on calling until the ticket is gone.
  void PassTurn(Ticket& ticket) {
    if (!ticket || served_.load() != *ticket) return;
    served_.fetch_add(1);
    ticket.reset();
  }

 private:
  io::SpinLock lock_;
  std::atomic<uint32_t> drawn_ = 0;
  std::atomic<uint32_t> served_ = 0;
};

}  // namespace cairn
