// The commands that passed latency-monitor-threshold, as the worst of each second. Any worker may call it.
#pragma once

#include <deque>
#include <map>
#include <string_view>

#include "core/server/clients.h"
#include "core/server/feature.h"

namespace cairn {

class Server;

class LatencyMonitor final : public Feature {
 public:
  struct Spike {
    int64_t unix_seconds = 0;
    int64_t millis = 0;
  };
  struct History {
    std::deque<Spike> spikes;  // Oldest first, and never empty.
    int64_t worst_millis = 0;
  };
  using Histories = std::map<std::string_view, History>;  // By event.

  explicit LatencyMonitor(Server&) {}

  Guarded<Histories>& histories() { return histories_; }
  void NoteSlow(Session& session, const Request& request, int64_t micros) override;

 private:
  Guarded<Histories> histories_;
};

}  // namespace cairn
