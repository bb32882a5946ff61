#include "core/store/lock_set.h"

#include <glog/logging.h>

namespace cairn {
namespace {

constexpr unsigned kBriefTries = 300;
// About a millisecond: enough to outlast any ordinary command that is not a long one.
constexpr unsigned kTriesWithToken = 3000;

}  // namespace

bool LockSet::Await(size_t partition, unsigned tries) {
  const std::atomic<uint16_t>& holder = store_.partition(partition).holder;
  for (unsigned tried = 0; tried < tries; ++tried) {
    if (holder.load(std::memory_order_relaxed) == 0 && Grab(partition)) return true;
    io::Relax(tried);
  }
  return false;
}

bool LockSet::TryHarder(size_t partition) {
  return Holds(partition) || Await(partition, has_token_ ? kTriesWithToken : kBriefTries);
}

bool LockSet::TryLockAll(bool starving) {
  if (!TryTakeToken(starving)) return false;
  for (size_t partition = 0; partition < kPartitions; ++partition) {
    if (TryLock(partition)) continue;
    Release();
    return false;
  }
  return true;
}

void LockSet::Lock(size_t partition) {
  DCHECK(has_token_ || !shared_);
  while (!TryLock(partition)) {
  }
}

void LockSet::LockAll() {
  if (!shared_) return;
  for (size_t partition = 0; partition < kPartitions; ++partition) Lock(partition);
}

void LockSet::ReleaseToken() {
  has_token_ = false;
  if (shared_) store_.token().Release();
}

}  // namespace cairn
