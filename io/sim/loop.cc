#include "io/sim/loop.h"

#include <glog/logging.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace cairn::io::sim {

class Loop::WireStream final : public Stream {
 public:
  WireStream(Loop& loop, std::shared_ptr<Wire> wire, StreamHandler& handler)
      : loop_(loop), wire_(std::move(wire)), handler_(handler) {}
  WireStream(const WireStream&) = delete;
  ~WireStream() { wire_->server_closed = true; }

  void Send(std::span<const iovec> pieces) override {
    CHECK(pieces_.empty() && !sent_ && !pieces.empty() && pieces.size() <= kMaxPieces);
    pieces_.assign(pieces.begin(), pieces.end());
  }
  void SetReceiving(bool receiving) override { receiving_ = receiving; }
  void Close() override { closed_ = true; }

  bool closed() const { return closed_; }
  StreamHandler& handler() const { return handler_; }

  void Transmit() {
    if (!can_transmit() || loop_.Delays()) return;
    size_t total = 0;
    for (const iovec& piece : pieces_) total += piece.iov_len;
    sent_ = loop_.PieceOf(total);
    for (size_t left = *sent_; const iovec& piece : std::exchange(pieces_, {})) {
      const size_t size = std::min(left, piece.iov_len);
      wire_->to_client.append(static_cast<const char*>(piece.iov_base), size);
      left -= size;
    }
  }

  // Returns whether there was, or still is, anything to do.
  bool Turn() {
    const bool has_input = receiving_ && !ended_ && (!wire_->to_server.empty() || wire_->client_ended);
    if (!has_input && !sent_ && !closed_ && !can_transmit()) return false;
    if (sent_ && !closed_ && !loop_.Delays()) handler_.OnSent(*std::exchange(sent_, std::nullopt));
    if (!has_input || closed_ || loop_.Delays()) return true;
    if (wire_->to_server.empty()) {
      ended_ = true;
      handler_.OnEnd();
    } else {
      const std::string bytes =
          wire_->to_server.substr(0, loop_.PieceOf(std::min(wire_->to_server.size(), kReceiveBytes)));
      wire_->to_server.erase(0, bytes.size());
      handler_.OnReceive(bytes);
    }
    return true;
  }

 private:
  static constexpr size_t kReceiveBytes = 64 << 10;

  bool can_transmit() const { return !pieces_.empty() && !closed_ && wire_->client_reads; }

  Loop& loop_;
  const std::shared_ptr<Wire> wire_;
  StreamHandler& handler_;
  std::vector<iovec> pieces_;
  std::optional<size_t> sent_;
  bool receiving_ = true;
  bool ended_ = false;
  bool closed_ = false;
};

Loop::Loop(Network& network, Disk& disk, uint64_t seed, unsigned jitter)
    : network_(network), disk_(disk), random_(seed), jitter_(jitter) {}

Loop::~Loop() = default;

void Loop::Accept(Socket, std::function<void(Socket)>) { LOG(FATAL) << "a simulated loop has no listeners"; }

Stream& Loop::Attach(Socket socket, StreamHandler& handler) {
  return streams_.emplace_back(*this, network_.Answer(socket), handler);
}

void Loop::Read(File& file, uint64_t offset, std::span<char> into, FileCallback done) {
  operations_.push_back({.file = &file, .offset = offset, .into = into, .done = std::move(done)});
  const size_t reads =
      std::count_if(operations_.begin(), operations_.end(), std::mem_fn(&FileOperation::is_read));
  most_reads_in_flight_ = std::max(most_reads_in_flight_, reads);
}

void Loop::WriteDurably(File& file, uint64_t offset, std::string_view bytes, FileCallback done) {
  operations_.push_back({.file = &file, .offset = offset, .bytes = bytes, .done = std::move(done)});
}

void Loop::Submit() {
  for (WireStream& stream : streams_) stream.Transmit();
}

bool Loop::TurnFiles() {
  bool busy = false;
  for (size_t left = operations_.size(); left > 0 && !operations_.empty(); --left) {
    FileOperation operation = std::move(operations_.front());
    operations_.pop_front();
    if (!operation.is_read() && !operation.written && !Delays()) {
      operation.written = true;
      if (const absl::Status status = operation.file->Write(operation.offset, operation.bytes);
          !status.ok()) {
        operation.done(status);
        busy = true;
        continue;
      }
    }
    const bool held = operation.written && disk_.holds_syncs();
    busy |= !held;
    if (held || Delays() || (!operation.is_read() && !operation.written)) {
      operations_.push_back(std::move(operation));
    } else if (operation.is_read()) {
      operation.done(operation.file->Read(operation.offset, operation.into));
    } else {
      const absl::Status status = Disk::SyncWrite(*operation.file, operation.offset);
      status.ok() ? operation.done(operation.bytes.size()) : operation.done(status);
    }
  }
  return busy;
}

void Loop::Turn(Duration timeout) {
  ++depth_;
  Submit();
  bool busy = std::exchange(woken_, false) || !tasks_.empty();
  busy |= TurnFiles();
  for (WireStream& stream : streams_) busy |= stream.Turn();
  // One at a time, because a task may turn the loop itself.
  for (size_t left = tasks_.size(); left > 0 && !tasks_.empty(); --left) {
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
  }
  slept_ = busy ? Duration::zero() : timeout;
  if (--depth_ > 0) return;
  for (auto stream = streams_.begin(); stream != streams_.end();) {
    StreamHandler& handler = stream->handler();
    const bool closed = stream->closed();
    stream = closed ? streams_.erase(stream) : std::next(stream);
    if (closed) handler.OnClosed();
  }
}

}  // namespace cairn::io::sim
