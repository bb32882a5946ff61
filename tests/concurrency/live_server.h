// A server on real threads, files and Unix sockets, inside the test's process so that a sanitizer
// sees all of it. One thread starts and stops it, and any may connect.
#pragma once

#include <atomic>
#include <latch>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/server/server.h"
#include "io/socket.h"
#include "tests/support/response.h"

namespace cairn::test {

class LiveClient {
 public:
  explicit LiveClient(io::Socket socket) : socket_(std::move(socket)) {}

  // Sends the commands together, and returns the reply to the last.
  Response Pipeline(const std::vector<Words>& commands);
  template <typename... Parts>
  Response Call(const Parts&... parts) {
    return Pipeline({WordsOf(parts...)});
  }

 private:
  io::Socket socket_;
};

class LiveServer final : private Host {
 public:
  explicit LiveServer(const Words& flags);
  // Stops as on SIGTERM.
  virtual ~LiveServer();

  LiveClient Connect();

 private:
  void RunWorker(size_t index, io::Backend backend);
  void RequestStop() override {}
  absl::StatusOr<io::Socket> Dial(const PrimaryAddress&) override {
    return absl::UnavailableError("this server has no network");
  }
  void Abort(const absl::Status& reason) override;

  const Config config_;
  std::unique_ptr<Server> server_;
  std::vector<std::thread> threads_;
  std::atomic<bool> stopping_ = false;
  std::latch assembled_;
  std::latch drained_;
  std::latch closed_{1};
};

}  // namespace cairn::test
