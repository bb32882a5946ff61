// A loop's stream with TLS between it and its handler, on any back end and in either role.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "io/loop.h"
#include "io/tls.h"

namespace cairn::io {

// Gets the outcome of the handshake, before any bytes. If that is an error, OnEnd() follows.
using OnHandshake = std::function<void(const absl::Status&, const TlsSession&)>;

// As Loop::Attach(), with the same promises. A Send() may come at once, and waits for the handshake.
// The caller keeps the result until OnClosed(), or until the loop has turned for the last time.
std::shared_ptr<Stream> AttachTls(Loop& loop, Socket socket, StreamHandler& handler,
                                  const TlsContext& context, OnHandshake on_handshake,
                                  const std::string& server_name = {});

}  // namespace cairn::io
