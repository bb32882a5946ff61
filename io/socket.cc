#include "io/socket.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "io/system_error.h"
#include "io/try.h"

namespace cairn::io {
namespace {

constexpr int kStreamType = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

void SetOption(int descriptor, int level, int option, int value) {
  setsockopt(descriptor, level, option, &value, sizeof value);
}

Endpoint Describe(int descriptor, int (*get_name)(int, sockaddr*, socklen_t*)) {
  union {
    sockaddr_storage any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un local;
  } address{};
  socklen_t size = sizeof address;
  if (get_name(descriptor, reinterpret_cast<sockaddr*>(&address), &size) != 0)
    return {Endpoint::Kind::kRemote, "?:0"};
  if (address.any.ss_family == AF_UNIX) {
    // A client's own end has no name, so both ends go by the server's.
    size = sizeof address;
    getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size);
    return {Endpoint::Kind::kUnix, fmt::format("{}:0", address.local.sun_path)};
  }
  char host[INET6_ADDRSTRLEN] = {};
  const auto kind = [](bool loopback) {
    return loopback ? Endpoint::Kind::kLoopback : Endpoint::Kind::kRemote;
  };
  if (address.any.ss_family == AF_INET) {
    inet_ntop(AF_INET, &address.v4.sin_addr, host, sizeof host);
    return {kind(ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET),
            fmt::format("{}:{}", host, ntohs(address.v4.sin_port))};
  }
  inet_ntop(AF_INET6, &address.v6.sin6_addr, host, sizeof host);
  return {kind(IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr)),
          fmt::format("[{}]:{}", host, ntohs(address.v6.sin6_port))};
}

}  // namespace

std::string Endpoint::host() const {
  const size_t brackets = text.starts_with('[') ? 1 : 0;
  return text.substr(brackets, text.rfind(':') - 2 * brackets);
}

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Endpoint Socket::Local() const { return Describe(descriptor_, getsockname); }
Endpoint Socket::Peer() const { return Describe(descriptor_, getpeername); }

void Socket::SendAndForget(std::string_view bytes) const {
  send(descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Socket::TuneTcp(int keepalive_seconds) const {
  SetOption(descriptor_, IPPROTO_TCP, TCP_NODELAY, 1);
  if (keepalive_seconds == 0) return;
  constexpr int kProbes = 3;
  SetOption(descriptor_, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(descriptor_, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_seconds);
  SetOption(descriptor_, IPPROTO_TCP, TCP_KEEPINTVL, std::max(keepalive_seconds / kProbes, 1));
  SetOption(descriptor_, IPPROTO_TCP, TCP_KEEPCNT, kProbes);
}

absl::StatusOr<Socket> ListenTcp(const std::string& host, uint16_t port, int backlog) {
  const std::string where = fmt::format("{} port {}", host, port);
  const char* const name = host == "*" ? "0.0.0.0" : host == "::*" ? "::" : host.c_str();
  const addrinfo wanted{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name, std::to_string(port).c_str(), &wanted, &found); error != 0) {
    return absl::NotFoundError(fmt::format("cannot listen on {}: {}", where, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);

  Socket listener(socket(address->ai_family, kStreamType, 0));
  if (listener.descriptor() < 0) return SystemError(errno, "cannot listen on", where);
  SetOption(listener.descriptor(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (address->ai_family == AF_INET6) SetOption(listener.descriptor(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
  if (bind(listener.descriptor(), address->ai_addr, address->ai_addrlen) != 0 ||
      listen(listener.descriptor(), backlog) != 0) {
    return errno == EADDRINUSE ? absl::AlreadyExistsError(fmt::format("{} is already in use", where))
                               : SystemError(errno, "cannot listen on", where);
  }
  return listener;
}

absl::StatusOr<std::vector<Socket>> ListenOnEach(const std::vector<std::string>& hosts, uint16_t port,
                                                 int backlog) {
  std::vector<Socket> listeners;
  if (port == 0) return listeners;
  for (const std::string& host : hosts) {
    const bool optional = host.starts_with('-');
    auto listener = ListenTcp(host.substr(optional ? 1 : 0), port, backlog);
    if (!optional || !absl::IsNotFound(listener.status())) listeners.push_back(TRY(listener));
  }
  return listeners;
}

absl::StatusOr<Socket> ConnectTcp(const std::string& host, uint16_t port, std::chrono::milliseconds timeout) {
  const auto failure = [&](std::string_view why) {
    return absl::UnavailableError(fmt::format("cannot connect to {} port {}: {}", host, port, why));
  };
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found); error != 0)
    return failure(gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);

  const timeval limit{.tv_sec = timeout.count() / 1000, .tv_usec = timeout.count() % 1000 * 1000};
  int error = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Socket connection(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
      setsockopt(connection.descriptor(), SOL_SOCKET, option, &limit, sizeof limit);
    if (connect(connection.descriptor(), address->ai_addr, address->ai_addrlen) == 0) {
      connection.TuneTcp(0);
      return connection;
    }
    error = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  return failure(std::strerror(error));
}

absl::StatusOr<Socket> ListenUnix(const std::string& path, uint32_t mode, int backlog) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    return absl::InvalidArgumentError(
        fmt::format("the socket path {} is longer than {} bytes", path, sizeof address.sun_path - 1));
  }
  path.copy(address.sun_path, path.size());
  const auto* const generic = reinterpret_cast<const sockaddr*>(&address);

  if (struct stat file{}; lstat(path.c_str(), &file) == 0 && S_ISSOCK(file.st_mode)) {
    const Socket probe(socket(AF_UNIX, kStreamType, 0));
    if (connect(probe.descriptor(), generic, sizeof address) == 0 || errno != ECONNREFUSED) {
      return absl::AlreadyExistsError(fmt::format("{} is already in use", path));
    }
    unlink(path.c_str());
  }
  // Nobody can connect before listen(), so the mode is in place first.
  Socket listener(socket(AF_UNIX, kStreamType, 0));
  if (listener.descriptor() < 0 || bind(listener.descriptor(), generic, sizeof address) != 0 ||
      (mode != 0 && chmod(path.c_str(), mode) != 0) || listen(listener.descriptor(), backlog) != 0) {
    return SystemError(errno, "cannot listen on", path);
  }
  return listener;
}

}  // namespace cairn::io
