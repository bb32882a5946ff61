// The bytes to and from a primary, over one connection. It belongs to the first worker, and must be
// kept until it is gone or that worker's loop has turned for the last time.
//
// Invariant: it stops receiving while a few megabytes wait that could be taken, so a replica that is
// behind holds up its primary's feed and not its own memory.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/server/worker.h"
#include "io/byte_buffer.h"
#include "io/loop.h"

namespace cairn {

class PrimaryStream final : private io::StreamHandler {
 public:
  PrimaryStream(Worker& worker, io::Socket socket, const std::string& host);

  void Send(const std::vector<std::string>& command);
  void SendRaw(std::string_view bytes);
  void Close();

  // Valid until Leave().
  std::string_view Input();
  // Says how much is left, and whether that is of no use until more has come.
  void Leave(size_t bytes, bool is_incomplete);
  // Whether anything has come since input was last left incomplete.
  bool has_news() const { return has_news_ || !arrived_.empty(); }
  // Empty while the connection is sound.
  const std::string& failure() const { return failure_; }
  io::Duration heard_at() const { return heard_at_; }
  bool is_gone() const { return is_gone_; }

 private:
  void OnReceive(std::string_view bytes) override;
  void OnEnd() override;
  void OnSent(size_t bytes) override;
  void OnClosed() override { is_gone_ = true; }
  void Flush();
  void Throttle();

  Worker& worker_;
  std::shared_ptr<io::Stream> tls_;
  io::Stream* stream_;
  io::ByteBuffer input_;
  io::ByteBuffer arrived_;  // Kept apart, because a long command may turn the loop while input is in use.
  size_t taken_ = 0;
  bool has_news_ = false;
  bool receiving_ = true;
  std::string sending_;
  std::string unsent_;
  std::string failure_;
  io::Duration heard_at_;
  bool closed_ = false;
  bool is_gone_ = false;
};

}  // namespace cairn
