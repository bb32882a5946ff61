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
  Lookahead(const Session& session, LockSet& locks, bool may_touch_store, std::span<const Request> batch);

  // Between commands, with no lock held.
  void Before(const Request& request) {
    for (; next_ != end_ && next_ - &request <= kDistance; ++next_) {
      if (Wants(*next_)) Fetch();
    }
  }

 private:
  static constexpr ptrdiff_t kDistance = 2;

  bool Wants(const Request& request) const {
    return request.valid && (request.command->categories & wanted_) != 0;
  }
  // For the next request. If that is for a tree, it goes on to later ones, to descend for all at once.
  void Fetch();
  // Returns the trees, still locked, if the value is no flat one that it could fetch at once.
  Trees* FetchFlat(const Request& request) const;

  const Session& session_;
  LockSet& locks_;
  const Request* next_;
  const Request* const end_;
  Categories wanted_ = 0;
};

}  // namespace cairn
