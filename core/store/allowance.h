// What is left of a limit that all workers draw on. It is exact: a request fails only if the whole
// remainder is too small.
//
// Workers take from leases on their own cache lines. One whose lease is short gathers all of them
// and takes a new one, which shrinks to nothing near the limit. Any worker may call it.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace cairn {

class Allowance {
 public:
  // `remaining` is negative when usage is over the limit already.
  Allowance(size_t workers, int64_t remaining)
      : leases_(workers), pool_(remaining), overdrawn_(remaining < 0) {}

  bool Take(size_t worker, int64_t amount) {
    return TakeLeased(worker, amount) || TakePooled(worker, amount);
  }
  void Give(size_t worker, int64_t amount);

 protected:
  struct alignas(64) Lease {
    std::atomic<int64_t> amount = 0;
    int64_t granted_at = 0;
  };

  bool TakeLeased(size_t worker, int64_t amount) {
    std::atomic<int64_t>& lease = leases_[worker].amount;
    int64_t seen = lease.load(std::memory_order_relaxed);
    return seen >= amount && lease.compare_exchange_strong(seen, seen - amount, std::memory_order_relaxed);
  }
  bool TakePooled(size_t worker, int64_t amount);
  // With the mutex held.
  void Gather();
  bool Grant(size_t worker, int64_t amount);

  std::vector<Lease> leases_;
  std::mutex mutex_;
  int64_t pool_;
  std::atomic<bool> overdrawn_;
};

// A token bucket over the same leases. A lease lasts for one millisecond, so none can be saved up.
class RateLimit : private Allowance {
 public:
  RateLimit(size_t workers, int64_t per_second, int64_t burst);

  // Returns 0, or the milliseconds until there will be that many tokens.
  int64_t Take(size_t worker, int64_t tokens, int64_t now_millis) {
    if (leases_[worker].granted_at == now_millis && TakeLeased(worker, tokens)) return 0;
    return Refill(worker, tokens, now_millis);
  }
  using Allowance::Give;

 private:
  int64_t Refill(size_t worker, int64_t tokens, int64_t now_millis);

  const int64_t per_second_;
  const int64_t burst_;
  int64_t refilled_at_ = 0;
  int64_t thousandths_ = 0;  // Of a token, not yet in the pool.
};

}  // namespace cairn
