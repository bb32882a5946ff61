// A connection to the server, opened through hiredis. One thread owns each.
//
// Invariant: once built, no reply is outstanding, so the driver may use the socket directly.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/blocking_tls.h"
#include "tools/bench/load/request_template.h"

struct redisContext;

namespace cairn::bench {

struct Endpoint {
  std::string host;
  int port = 0;
  std::string unix_socket;  // Wins over host and port.
  std::chrono::seconds timeout{};
  bool resp3 = false;
  std::shared_ptr<const io::TlsContext> tls;  // Null for none.
};

class Connection {
 public:
  // Runs the `setup` commands. Like every method, throws Failure on an error or a time-out.
  Connection(const Endpoint& endpoint, const std::vector<std::string>& setup);

  // Such as "redis 8.8.0", from INFO. "unknown" when the server does not tell this user.
  std::string ServerVersion();

  int socket() const;
  // Null without TLS.
  io::TlsSession* tls() const { return tls_ ? &tls_->session() : nullptr; }

 private:
  struct Answer {
    std::string bytes;
    std::optional<std::string> error;
  };

  // A push counts as the answer, as it is SUBSCRIBE's.
  Answer Call(const Words& command);
  void Send(const Words& command);
  std::string Receive();

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::unique_ptr<io::BlockingTls> tls_;
};

}  // namespace cairn::bench
