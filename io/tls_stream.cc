#include "io/tls_stream.h"

#include <array>
#include <memory>
#include <utility>
#include <vector>

namespace cairn::io {
namespace {

constexpr size_t kRecordBytes = 16 << 10;
// What one Send() encrypts. The handler is told that it was short, and sends the rest.
constexpr size_t kMostBytesAtOnce = 8 * kRecordBytes;

class TlsStream final : public Stream, public StreamHandler, public std::enable_shared_from_this<TlsStream> {
 public:
  TlsStream(Loop& loop, Socket socket, StreamHandler& handler, const TlsContext& context,
            OnHandshake on_handshake, const std::string& server_name)
      : loop_(loop),
        handler_(handler),
        on_handshake_(std::move(on_handshake)),
        session_(context, server_name),
        below_(loop.Attach(std::move(socket), *this)) {
    Flush();
  }

  void Send(std::span<const iovec> pieces) override {
    if (!session_.established() && !ended_) return early_.assign(pieces.begin(), pieces.end());
    sending_ = true;
    plain_bytes_ = session_.established() && !broken_ ? Encrypt(pieces) : 0;
    if (plain_bytes_ == 0) return BreakLater();
    Flush();
  }

  void SetReceiving(bool receiving) override { below_.SetReceiving(receiving); }

  void Close() override {
    if (std::exchange(closed_, true)) return;
    // A last word is sent if the socket has room for it now, and is not waited for.
    if (in_flight_.empty() && !broken_) {
      session_.End();
      Flush();
    }
    if (!in_flight_.empty()) loop_.Submit();
    below_.Close();
  }

  void OnReceive(std::string_view bytes) override {
    if (ended_) return;
    // On the stack, and complete before it is handed on, because the handler may turn the loop.
    ByteBuffer plain;
    const absl::Status status = session_.Read(bytes, plain);
    Flush();
    if (on_handshake_ && (session_.established() || !status.ok())) {
      std::exchange(on_handshake_, nullptr)(session_.established() ? absl::OkStatus() : status, session_);
    }
    if (!early_.empty() && session_.established() && !closed_) Send(std::exchange(early_, {}));
    // Nothing may follow the end, also not from inside the handler.
    ended_ = !status.ok();
    if (!plain.empty() && !closed_) handler_.OnReceive(plain.view());
    if (!status.ok()) TellEnd();
  }

  void OnEnd() override {
    if (std::exchange(ended_, true)) return;
    if (on_handshake_)
      std::exchange(on_handshake_, nullptr)(absl::OutOfRangeError("the peer has closed the connection"),
                                            session_);
    TellEnd();
  }

  void OnSent(size_t bytes) override {
    broken_ = bytes == 0;
    sent_ += bytes;
    if (!broken_ && sent_ < in_flight_.size()) return SendRest();
    in_flight_ = {};
    Flush();
    if (in_flight_.empty() && std::exchange(sending_, false)) handler_.OnSent(broken_ ? 0 : plain_bytes_);
  }

  void OnClosed() override { handler_.OnClosed(); }

 private:
  // Each record has a fixed cost, so small pieces share one. Returns 0 if the session has failed.
  size_t Encrypt(std::span<const iovec> pieces) {
    std::array<char, kRecordBytes> record;
    size_t gathered = 0;
    size_t total = 0;
    for (const iovec& piece : pieces) {
      std::string_view bytes(static_cast<const char*>(piece.iov_base),
                             std::min(piece.iov_len, kMostBytesAtOnce - total));
      total += bytes.size();
      if (gathered > 0) {
        const size_t taken = bytes.copy(record.data() + gathered, record.size() - gathered);
        bytes.remove_prefix(taken);
        if ((gathered += taken) < record.size()) continue;
        session_.Write({record.data(), gathered});
      }
      const size_t direct =
          &piece == &pieces.back() ? bytes.size() : bytes.size() / kRecordBytes * kRecordBytes;
      session_.Write(bytes.substr(0, direct));
      gathered = bytes.copy(record.data(), record.size(), direct);
    }
    return session_.Write({record.data(), gathered}) ? total : 0;
  }

  void Flush() {
    if (!in_flight_.empty() || session_.outgoing().empty() || broken_) return;
    in_flight_.swap(session_.outgoing());
    sent_ = 0;
    SendRest();
  }

  void SendRest() {
    const iovec rest{in_flight_.data() + sent_, in_flight_.size() - sent_};
    below_.Send({&rest, 1});
  }

  // A callback never runs inside the call that started it.
  void BreakLater() {
    loop_.Post([weak = weak_from_this()] {
      const std::shared_ptr<TlsStream> self = weak.lock();
      if (self && !self->closed_ && std::exchange(self->sending_, false)) self->handler_.OnSent(0);
    });
  }

  void TellEnd() {
    if (!closed_) handler_.OnEnd();
    if (!closed_ && !std::exchange(early_, {}).empty()) handler_.OnSent(0);
  }

  Loop& loop_;
  StreamHandler& handler_;
  OnHandshake on_handshake_;
  TlsSession session_;
  Stream& below_;

  std::vector<iovec> early_;  // A Send() that waits for the handshake.
  ByteBuffer in_flight_;
  size_t sent_ = 0;
  size_t plain_bytes_ = 0;
  bool sending_ = false;  // The handler awaits OnSent().
  bool broken_ = false;
  bool ended_ = false;
  bool closed_ = false;
};

}  // namespace

std::shared_ptr<Stream> AttachTls(Loop& loop, Socket socket, StreamHandler& handler,
                                  const TlsContext& context, OnHandshake on_handshake,
                                  const std::string& server_name) {
  return std::make_shared<TlsStream>(loop, std::move(socket), handler, context, std::move(on_handshake),
                                     server_name);
}

}  // namespace cairn::io
