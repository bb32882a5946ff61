#include "core/replication/primary_stream.h"

#include "core/server/server.h"
#include "io/tls_stream.h"

namespace cairn {
namespace {

constexpr size_t kMaxWaitingBytes = 4 << 20;

}  // namespace

PrimaryStream::PrimaryStream(Worker& worker, io::Socket socket, const std::string& host)
    : worker_(worker), heard_at_(worker.clock().Steady()) {
  const TlsConfig& tls = worker.config().tls;
  if (tls.for_replication) {
    const auto on_handshake = [this](const absl::Status& status, const io::TlsSession&) {
      failure_ = std::string(status.message());
    };
    tls_ = io::AttachTls(worker.loop(), std::move(socket), *this, *tls.outgoing, on_handshake, host);
    stream_ = tls_.get();
  } else {
    stream_ = &worker.loop().Attach(std::move(socket), *this);
  }
}

void PrimaryStream::Send(const std::vector<std::string>& command) {
  resp::Reply encoded;
  encoded.Array(command.size());
  for (const std::string& word : command) encoded.Bulk(word);
  SendRaw(encoded.output().copied());
}

void PrimaryStream::SendRaw(std::string_view bytes) {
  unsent_ += bytes;
  if (sending_.empty()) Flush();
}

void PrimaryStream::Flush() {
  sending_ += std::exchange(unsent_, {});
  if (sending_.empty() || closed_) return;
  const iovec piece{sending_.data(), sending_.size()};
  stream_->Send({&piece, 1});
}

void PrimaryStream::OnSent(size_t bytes) {
  if (bytes == 0) return OnEnd();
  sending_.erase(0, bytes);
  Flush();
}

void PrimaryStream::Close() {
  if (!std::exchange(closed_, true)) stream_->Close();
}

void PrimaryStream::OnReceive(std::string_view bytes) {
  heard_at_ = worker_.clock().Steady();
  arrived_.Append(bytes);
  Throttle();
  worker_.WakeForJobs();
}

void PrimaryStream::OnEnd() {
  if (failure_.empty()) failure_ = "the connection was closed";
  worker_.WakeForJobs();
}

std::string_view PrimaryStream::Input() {
  if (!has_news_ && !arrived_.empty()) {
    const std::string_view rest = input_.view().substr(taken_);
    if (rest.empty()) {
      input_.Clear(kMaxWaitingBytes);
      input_.swap(arrived_);
    } else {
      if (taken_ > 0) std::memmove(input_.data(), rest.data(), rest.size());
      input_.Truncate(rest.size());
      input_.Append(arrived_.view());
      arrived_.Clear(kMaxWaitingBytes);
    }
    taken_ = 0;
    Throttle();
  }
  return input_.view().substr(taken_);
}

void PrimaryStream::Leave(size_t bytes, bool is_incomplete) {
  taken_ = input_.size() - bytes;
  has_news_ = !is_incomplete;
  // The primary is not to blame while this side is busy.
  if (!receiving_) heard_at_ = worker_.clock().Steady();
}

void PrimaryStream::Throttle() {
  const bool receiving = arrived_.size() < kMaxWaitingBytes;
  if (std::exchange(receiving_, receiving) != receiving && !closed_) stream_->SetReceiving(receiving);
}

}  // namespace cairn
