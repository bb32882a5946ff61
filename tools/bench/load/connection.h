// A connection to the server, opened and prepared through hiredis. One thread owns each.
//
// Invariant: once built, no reply is outstanding, so the driver may use the socket directly.
#pragma once

#include <chrono>
#include <memory>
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
  std::shared_ptr<const io::TlsContext> tls;  // Null for none.
};

class Connection {
 public:
  // Runs the `setup` commands. Like every method, throws Failure on an error or a time-out.
  Connection(const Endpoint& endpoint, const std::vector<std::string>& setup);

  // Such as "redis 8.8.0", from INFO. "unknown" when the server does not tell this user.
  std::string ServerVersion();

  // Comes last: not every hiredis release reads RESP3.
  void SwitchToResp3();

  int socket() const;
  // Null without TLS.
  io::TlsSession* tls() const { return tls_ ? &tls_->session() : nullptr; }

 private:
  struct Answer {
    bool is_error;
    std::string text;
  };

  Answer Call(const Words& command);
  void Send(const Words& command);
  std::string Receive();

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::unique_ptr<io::BlockingTls> tls_;
};

}  // namespace cairn::bench
