// ACL LOG: the latest refusals, with repeats counted together. Any thread may call it.
#pragma once

#include <array>
#include <deque>
#include <mutex>
#include <string>

#include "core/server/feature.h"
#include "core/tenancy/selector.h"

namespace cairn {

class DenialLog {
 public:
  // `command` is the one that the client sent.
  void Add(Session& session, std::string_view command, std::string_view user, const Denial& denial,
           Origin origin);
  void Clear();
  // Newest first.
  void Write(size_t count, int64_t now, Reply& reply) const;
  void AddInfo(InfoWriter& info) const;

 private:
  struct Entry {
    int64_t id = 0;
    int64_t count = 0;
    Denial::Reason reason = Denial::Reason::kCommand;
    Origin origin = Origin::kClient;
    std::string object;
    std::string user;
    std::string client;
    int64_t created = 0;
    int64_t updated = 0;
  };

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  int64_t next_id_ = 0;
  std::array<uint64_t, 4> totals_{};  // By reason.
};

}  // namespace cairn
