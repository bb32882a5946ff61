// Writes RDB's numbers and strings. One thread uses it.
#pragma once

#include <algorithm>
#include <functional>
#include <string_view>

#include "core/rdb/format.h"
#include "io/byte_buffer.h"
#include "io/bytes.h"

namespace cairn::rdb {

class Output {
 public:
  using Drain = std::function<void(std::string_view)>;

  // Given `drain`, it hands its bytes on as it fills, so a value may be larger than memory.
  explicit Output(bool compresses, Drain drain = nullptr)
      : compresses_(compresses), drain_(std::move(drain)) {}

  void Bytes(std::string_view bytes);
  template <typename T>
  void Fixed(T value) {
    buffer_.Commit(io::Store(buffer_.Reserve(sizeof value), value));
  }
  void Length(uint64_t length);
  void String(std::string_view bytes);

  // The oldest format that can hold what has been written.
  FormatVersion version() const { return version_; }
  void Require(FormatVersion version) { version_ = std::max(version_, version); }

  // What has not been drained.
  std::string_view view() const { return buffer_.view(); }
  void Flush();

 private:
  bool PutAsInteger(std::string_view bytes);
  bool PutCompressed(std::string_view bytes);

  const bool compresses_;
  const Drain drain_;
  FormatVersion version_ = kRedis72;
  io::ByteBuffer buffer_;
  io::ByteBuffer compressed_;
};

}  // namespace cairn::rdb
