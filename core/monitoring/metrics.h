// The server's figures for Prometheus. Any thread may ask, and none of the store's locks is taken.
//
// Invariant: a counter never decreases, also not by CONFIG RESETSTAT, and no key or value is shown.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace cairn {

class Exposition;
class Server;

class Metrics {
 public:
  explicit Metrics(Server& server) : server_(server) {}

  std::string Text();

 private:
  void AddCommands(Exposition& out);

  Server& server_;
  std::mutex mutex_;
  std::vector<uint64_t> calls_shown_;  // By command.
};

}  // namespace cairn
