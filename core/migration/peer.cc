#include "core/migration/peer.h"

#include <hiredis.h>

#include <vector>

#include "absl/time/time.h"

namespace cairn {

Peer::Peer(redisContext* context) : context_(context, redisFree) {}

absl::StatusOr<Peer> Peer::Connect(const PeerAddress& address, std::chrono::milliseconds timeout) {
  if (address.unix_socket.empty() && (address.port < 1 || address.port > UINT16_MAX)) {
    return absl::UnavailableError("the port is out of range");
  }
  const timeval limit = absl::ToTimeval(std::min(absl::FromChrono(timeout), absl::Hours(24)));
  Peer peer(address.unix_socket.empty()
                ? redisConnectWithTimeout(address.host.c_str(), static_cast<int>(address.port), limit)
                : redisConnectUnixWithTimeout(address.unix_socket.c_str(), limit));
  if (peer.context_->err != 0 || redisSetTimeout(peer.context_.get(), limit) != REDIS_OK)
    return peer.Broken();
  return peer;
}

void Peer::Send(std::initializer_list<std::string_view> words, std::span<const std::string_view> more) {
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const std::span<const std::string_view> part : {std::span(words), more}) {
    for (const std::string_view word : part) {
      starts.push_back(word.empty() ? "" : word.data());
      sizes.push_back(word.size());
    }
  }
  redisAppendCommandArgv(context_.get(), static_cast<int>(starts.size()), starts.data(), sizes.data());
}

absl::StatusOr<std::string> Peer::Receive() {
  void* received = nullptr;
  if (redisGetReply(context_.get(), &received) != REDIS_OK) return Broken();
  const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(received),
                                                           freeReplyObject);
  std::string text = reply->str == nullptr ? "" : std::string(reply->str, reply->len);
  if (reply->type == REDIS_REPLY_ERROR) return absl::FailedPreconditionError(text);
  return text;
}

absl::Status Peer::Broken() const { return absl::UnavailableError(context_->errstr); }

}  // namespace cairn
