// A blocking connection to another server, for MIGRATE and the tools. One thread uses it.
//
// A broken connection or a time-out is kUnavailable, and an error reply is kFailedPrecondition.
#pragma once

#include <chrono>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "io/blocking_tls.h"

struct redisContext;

namespace cairn {

struct PeerAddress {
  std::string host;
  int64_t port = 0;
  std::string unix_socket;                    // If given, it stands for the other two.
  std::shared_ptr<const io::TlsContext> tls;  // Null for none.
};

class Peer {
 public:
  // The time-out is for connecting, and for each later read and write.
  static absl::StatusOr<Peer> Connect(const PeerAddress& address, std::chrono::milliseconds timeout);

  // Queues a command, until the next Receive().
  void Send(std::initializer_list<std::string_view> words, std::span<const std::string_view> more = {});
  // The text of the next reply, which is empty unless that is a string.
  absl::StatusOr<std::string> Receive();

 private:
  explicit Peer(redisContext* context);
  absl::Status Broken() const;
  // Sends what is queued, and gives hiredis's reader some more bytes.
  absl::Status ExchangeOverTls();

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::unique_ptr<io::BlockingTls> tls_;
  std::string queued_;  // With TLS, which hiredis cannot send.
};

}  // namespace cairn
