#include "tools/bench/load/connection.h"

#include <fmt/core.h>
#include <hiredis/hiredis.h>
#include <sys/socket.h>

#include <optional>

#include "tools/bench/load/failure.h"
#include "tools/bench/load/reply_scanner.h"

namespace cairn::bench {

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
  for (const std::string& text : setup) {
    for (const Words& command : SplitCommands(text)) {
      const Answer answer = Call(command);
      if (answer.is_error) throw Failure(fmt::format("{} failed: {}", command[0], answer.text));
    }
  }
}

std::string Connection::ServerVersion() {
  const std::string info = Call({"INFO", "server"}).text;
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

void Connection::SwitchToResp3() {
  int written = 0;
  redisAppendCommand(context_.get(), "HELLO 3");
  while (written == 0) {
    if (redisBufferWrite(context_.get(), &written) != REDIS_OK) throw Failure(context_->errstr);
  }
  ReplyScanner scanner;
  std::optional<Reply> hello;
  while (!hello) {
    char chunk[1024];
    const ssize_t size = recv(socket(), chunk, sizeof chunk, 0);
    if (size <= 0) throw Failure("HELLO 3 got no reply");
    scanner.Scan({chunk, static_cast<size_t>(size)}, [&](Reply reply) { hello = reply; });
  }
  if (hello->errors != 0) throw Failure("HELLO 3 failed: " + scanner.last_error());
}

int Connection::socket() const { return context_->fd; }

Connection::Answer Connection::Call(const Words& command) {
  std::vector<const char*> words;
  std::vector<size_t> sizes;
  for (const std::string& word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  void* const raw =
      redisCommandArgv(context_.get(), static_cast<int>(words.size()), words.data(), sizes.data());
  if (raw == nullptr) throw Failure(fmt::format("{} got no reply: {}", command[0], context_->errstr));
  const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(raw), freeReplyObject);
  return {.is_error = reply->type == REDIS_REPLY_ERROR,
          .text = reply->str != nullptr ? std::string(reply->str, reply->len) : ""};
}

}  // namespace cairn::bench
