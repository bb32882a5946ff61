// TLS over a blocking socket, for a tool or a helper thread. One thread uses it at a time.
//
// Every call waits no longer than the socket's own time-outs, and any failure is kUnavailable.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "io/tls.h"

namespace cairn::io {

class BlockingTls {
 public:
  // It does not own the descriptor.
  BlockingTls(int descriptor, const TlsContext& context, const std::string& server_name = {})
      : descriptor_(descriptor), session_(context, server_name) {}

  // Comes first.
  absl::Status Handshake();
  absl::Status Send(std::string_view plain);
  // At least one byte, valid until the next call.
  absl::StatusOr<std::string_view> Receive();

  // For a caller that takes over the socket.
  TlsSession& session() { return session_; }

 private:
  absl::Status Flush();
  absl::Status Fill();

  const int descriptor_;
  TlsSession session_;
  ByteBuffer received_;
  ByteBuffer lent_;
};

}  // namespace cairn::io
