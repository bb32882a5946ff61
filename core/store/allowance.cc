#include "core/store/allowance.h"

#include <algorithm>

namespace cairn {

void Allowance::Give(size_t worker, int64_t amount) {
  if (!overdrawn_.load(std::memory_order_acquire)) {
    leases_[worker].amount.fetch_add(amount, std::memory_order_relaxed);
    return;
  }
  // A debt is paid before anything can be spent again.
  const std::lock_guard lock(mutex_);
  pool_ += amount;
  overdrawn_.store(pool_ < 0, std::memory_order_release);
}

bool Allowance::TakePooled(size_t worker, int64_t amount) {
  const std::lock_guard lock(mutex_);
  pool_ += leases_[worker].amount.exchange(0);
  if (pool_ < amount) Gather();
  return Grant(worker, amount);
}

void Allowance::Gather() {
  for (Lease& lease : leases_) pool_ += lease.amount.exchange(0);
}

bool Allowance::Grant(size_t worker, int64_t amount) {
  if (pool_ < amount) return false;
  const int64_t lease = (pool_ - amount) / static_cast<int64_t>(2 * leases_.size());
  pool_ -= amount + lease;
  leases_[worker].amount.fetch_add(lease);
  return true;
}

RateLimit::RateLimit(size_t workers, int64_t per_second, int64_t burst)
    : Allowance(workers, burst), per_second_(per_second), burst_(burst) {}

int64_t RateLimit::Refill(size_t worker, int64_t tokens, int64_t now_millis) {
  const std::lock_guard lock(mutex_);
  Gather();
  const int64_t elapsed = std::max<int64_t>(now_millis - refilled_at_, 0);
  refilled_at_ += elapsed;
  const __int128_t earned = static_cast<__int128_t>(elapsed) * per_second_ + thousandths_;
  pool_ = static_cast<int64_t>(std::min<__int128_t>(burst_, pool_ + earned / 1000));
  thousandths_ = pool_ == burst_ ? 0 : static_cast<int64_t>(earned % 1000);

  leases_[worker].granted_at = now_millis;
  if (Grant(worker, tokens)) return 0;
  // A transaction larger than the burst runs when the bucket is full, and leaves a debt.
  if (pool_ == burst_) {
    pool_ -= tokens;
    return 0;
  }
  const __int128_t missing = static_cast<__int128_t>(std::min(tokens, burst_) - pool_) * 1000 - thousandths_;
  return static_cast<int64_t>((missing + per_second_ - 1) / per_second_);
}

}  // namespace cairn
