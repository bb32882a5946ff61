// An owned socket descriptor, and the ways to get one. One thread uses a socket at a time.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace cairn::io {

struct Endpoint {
  enum class Kind : uint8_t { kUnix, kLoopback, kRemote };
  Kind kind = Kind::kUnix;
  std::string text;  // "127.0.0.1:6379", "[::1]:6379" or "/path:0"

  // Without brackets.
  std::string host() const;
  int64_t port() const { return std::stoll(text.substr(text.rfind(':') + 1)); }
};

class Socket {
 public:
  Socket() = default;
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  Socket(Socket&& other) noexcept : descriptor_(other.Release()) {}
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  int descriptor() const { return descriptor_; }
  int Release() { return std::exchange(descriptor_, -1); }

  Endpoint Local() const;
  Endpoint Peer() const;
  // Turns Nagle's algorithm off, and keep-alive probes on unless `keepalive_seconds` is 0.
  void TuneTcp(int keepalive_seconds) const;
  // A few last bytes for a connection that is being turned away.
  void SendAndForget(std::string_view bytes) const;

 private:
  int descriptor_ = -1;
};

// `host` is a name or address, "*" for all of IPv4 or "::*" for all of IPv6. An address that this
// machine does not have is kNotFound.
absl::StatusOr<Socket> ListenTcp(const std::string& host, uint16_t port, int backlog);
// None for port 0. A host after "-" is passed over if this machine does not have it.
absl::StatusOr<std::vector<Socket>> ListenOnEach(const std::vector<std::string>& hosts, uint16_t port,
                                                 int backlog);
// Tries each of the host's addresses for up to `timeout`, which then also bounds each blocking send and
// receive. It blocks, so a worker has a helper thread call it, and then attaches the socket.
absl::StatusOr<Socket> ConnectTcp(const std::string& host, uint16_t port, std::chrono::milliseconds timeout);
// Replaces a socket file that nobody listens on, and nothing else. Mode 0 leaves it to the umask.
absl::StatusOr<Socket> ListenUnix(const std::string& path, uint32_t mode, int backlog);

}  // namespace cairn::io
