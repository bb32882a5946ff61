// Published messages on their way to one replica. They are not in the log, so they wait here until the
// groups that they follow have been sent. Any thread may call it.
//
// Invariant: it holds a few megabytes and one message at most. A replica that is further behind misses
// messages, as one does whose link is down.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "core/replication/frame.h"

namespace cairn {

class Bulletins {
 public:
  // `body` is that of a Frame::Kind::kMessage.
  void Add(GroupNumber after, const std::shared_ptr<const std::string>& body) {
    const std::lock_guard lock(mutex_);
    if (bytes_ > kMaxBytes) return;
    bytes_ += kOverhead + body->size();
    waiting_.push_back({after, body});
  }

  void WriteThoseBefore(GroupNumber group, resp::Reply& out) {
    const std::lock_guard lock(mutex_);
    for (; !waiting_.empty() && waiting_.front().after < group; waiting_.pop_front()) {
      bytes_ -= kOverhead + waiting_.front().body->size();
      Frame{Frame::Kind::kMessage, *waiting_.front().body}.WriteTo(out);
    }
  }

 private:
  static constexpr size_t kMaxBytes = 8 << 20;
  static constexpr size_t kOverhead = 96;

  struct Bulletin {
    GroupNumber after;
    std::shared_ptr<const std::string> body;
  };

  std::mutex mutex_;
  std::deque<Bulletin> waiting_;
  size_t bytes_ = 0;
};

}  // namespace cairn
