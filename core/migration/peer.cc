#include "core/migration/peer.h"

#include <hiredis.h>

#include <new>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "io/try.h"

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
  if (address.tls) {
    peer.tls_ = std::make_unique<io::BlockingTls>(peer.context_->fd, *address.tls, address.host);
    TRY(peer.tls_->Handshake());
  }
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
  char* bytes = nullptr;
  const auto size =
      redisFormatCommandArgv(&bytes, static_cast<int>(starts.size()), starts.data(), sizes.data());
  if (size < 0) throw std::bad_alloc();
  tls_ ? void(queued_.append(bytes, size)) : void(redisAppendFormattedCommand(context_.get(), bytes, size));
  redisFreeCommand(bytes);
}

absl::Status Peer::ExchangeOverTls() {
  TRY(tls_->Send(std::exchange(queued_, {})));
  const std::string_view bytes = TRY(tls_->Receive());
  redisReaderFeed(context_->reader, bytes.data(), bytes.size());
  return absl::OkStatus();
}

absl::StatusOr<std::string> Peer::Receive() {
  void* received = nullptr;
  while (received == nullptr) {
    if ((tls_ ? redisGetReplyFromReader : redisGetReply)(context_.get(), &received) != REDIS_OK)
      return Broken();
    if (received == nullptr) TRY(ExchangeOverTls());
  }
  const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(received),
                                                           freeReplyObject);
  std::string text = reply->str == nullptr ? "" : std::string(reply->str, reply->len);
  if (reply->type == REDIS_REPLY_ERROR) return absl::FailedPreconditionError(text);
  return text;
}

absl::Status Peer::Broken() const { return absl::UnavailableError(context_->errstr); }

}  // namespace cairn
