// Parsing fetches each key's bucket and the start of its entry into the cache. This fetches what can be
// reached only from there, shortly before its command runs. One worker uses it for one batch.
#pragma once

#include <span>

#include "core/server/request.h"
#include "core/server/session.h"
#include "core/store/lock_set.h"

namespace cairn {

class Lookahead {
 public:
  Lookahead(const Session& session, LockSet& locks, bool may_touch_store);

  // Between commands, given those that are left.
  void PrefetchFor(std::span<const Request> requests) const {
    if (requests.size() <= kDistance) return;
    const Request& request = requests[kDistance];
    if (request.valid && (request.command->categories & wanted_) != 0) Prefetch(request);
  }

 private:
  static constexpr size_t kDistance = 2;

  void Prefetch(const Request& request) const;

  const Session& session_;
  LockSet& locks_;
  Categories wanted_ = 0;
};

}  // namespace cairn
