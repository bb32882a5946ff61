#include "io/blocking_tls.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "io/try.h"

namespace cairn::io {
namespace {

constexpr size_t kBytesAtOnce = 64 << 10;

absl::Status Broken(ssize_t result) {
  return absl::UnavailableError(result == 0       ? "the peer has closed the connection"
                                : errno == EAGAIN ? "timed out"
                                                  : std::strerror(errno));
}

}  // namespace

absl::Status BlockingTls::Handshake() {
  while (!session_.established()) {
    TRY(Flush());
    TRY(Fill());
  }
  return Flush();
}

absl::Status BlockingTls::Send(std::string_view plain) {
  for (; !plain.empty(); plain.remove_prefix(std::min(plain.size(), kBytesAtOnce))) {
    if (!session_.Write(plain.substr(0, kBytesAtOnce)))
      return absl::UnavailableError("the TLS session has failed");
    TRY(Flush());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> BlockingTls::Receive() {
  while (received_.empty()) TRY(Fill());
  lent_.Truncate(0);
  lent_.swap(received_);
  return lent_.view();
}

absl::Status BlockingTls::Flush() {
  const ByteBuffer outgoing = std::exchange(session_.outgoing(), {});
  for (std::string_view rest = outgoing.view(); !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent <= 0) return Broken(sent);
    rest.remove_prefix(sent);
  }
  return absl::OkStatus();
}

absl::Status BlockingTls::Fill() {
  std::array<char, kBytesAtOnce> buffer;
  const ssize_t size = TEMP_FAILURE_RETRY(recv(descriptor_, buffer.data(), buffer.size(), 0));
  if (size <= 0) return Broken(size);
  const absl::Status status = session_.Read({buffer.data(), static_cast<size_t>(size)}, received_);
  // Bytes that came before the end are given first.
  return status.ok() || !received_.empty() ? absl::OkStatus() : absl::UnavailableError(status.message());
}

}  // namespace cairn::io
