#include "tools/bench/load/connection.h"

#include <absl/strings/match.h>
#include <fmt/core.h>
#include <hiredis/hiredis.h>
#include <sys/socket.h>

#include "tools/bench/load/failure.h"
#include "tools/bench/load/reply_scanner.h"

namespace cairn::bench {
namespace {

void Check(const absl::Status& status) {
  if (!status.ok()) throw Failure("TLS: " + std::string(status.message()));
}

}  // namespace

Connection::Connection(const Endpoint& endpoint, const std::vector<std::string>& setup)
    : context_(nullptr, redisFree) {
  const timeval timeout = {.tv_sec = endpoint.timeout.count(), .tv_usec = 0};
  const bool tcp = endpoint.unix_socket.empty();
  context_.reset(tcp ? redisConnectWithTimeout(endpoint.host.c_str(), endpoint.port, timeout)
                     : redisConnectUnixWithTimeout(endpoint.unix_socket.c_str(), timeout));
  if (!context_ || context_->err != 0 || redisSetTimeout(context_.get(), timeout) != REDIS_OK) {
    throw Failure(fmt::format("cannot connect to {}: {}",
                              tcp ? fmt::format("{}:{}", endpoint.host, endpoint.port) : endpoint.unix_socket,
                              context_ ? context_->errstr : "out of memory"));
  }
  if (endpoint.tls) {
    tls_ = std::make_unique<io::BlockingTls>(socket(), *endpoint.tls, endpoint.host);
    Check(tls_->Handshake());
  }
  std::vector<Words> commands;
  for (const std::string& text : setup) {
    for (Words& command : SplitCommands(text)) commands.push_back(std::move(command));
  }
  if (endpoint.resp3) {
    // HELLO is refused before AUTH.
    const auto past_auth = std::find_if(commands.begin(), commands.end(), [](const Words& command) {
      return !absl::EqualsIgnoreCase(command[0], "AUTH");
    });
    commands.insert(past_auth, Words{"HELLO", "3"});
  }
  for (const Words& command : commands) {
    const Answer answer = Call(command);
    if (answer.error) throw Failure(fmt::format("{} failed: {}", command[0], *answer.error));
  }
}

std::string Connection::ServerVersion() {
  const std::string info = Call({"INFO", "server"}).bytes;
  // The others also report a redis_version, so it is tried last.
  for (const char* name : {"cairn", "valkey", "kvrocks", "redis"}) {
    const std::string field = fmt::format("\n{}_version:", name);
    const size_t found = info.find(field);
    if (found == std::string::npos) continue;
    const size_t start = found + field.size();
    return fmt::format("{} {}", name, info.substr(start, info.find('\r', start) - start));
  }
  return "unknown";
}

int Connection::socket() const { return context_->fd; }

void Connection::Send(const Words& command) {
  std::string bytes = fmt::format("*{}\r\n", command.size());
  for (const std::string& word : command) bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
  if (tls_) return Check(tls_->Send(bytes));
  if (send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL) != static_cast<ssize_t>(bytes.size()))
    throw Failure("cannot send " + command[0]);
}

std::string Connection::Receive() {
  if (tls_) {
    const absl::StatusOr<std::string_view> bytes = tls_->Receive();
    Check(bytes.status());
    return std::string(*bytes);
  }
  std::string bytes(16 << 10, '\0');
  const ssize_t size = recv(socket(), bytes.data(), bytes.size(), 0);
  if (size <= 0) throw Failure("a set-up command got no reply");
  return bytes.erase(size);
}

Connection::Answer Connection::Call(const Words& command) {
  Send(command);
  Answer answer;
  ReplyScanner scanner;
  for (bool answered = false; !answered; answered |= scanner.TakePushes() > 0) {
    const std::string bytes = Receive();
    answer.bytes += bytes;
    scanner.Scan(bytes, [&](Reply reply) {
      answered = true;
      if (reply.errors != 0) answer.error = scanner.last_error();
    });
  }
  return answer;
}

}  // namespace cairn::bench
