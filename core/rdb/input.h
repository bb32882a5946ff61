// Reads RDB's numbers and strings from memory or a file. One thread uses it.
//
// After the first failure every read gives zeros, so one check can follow many reads. It allocates
// in proportion to the bytes that are there, never to a declared length.
#pragma once

#include <string>
#include <string_view>

#include "core/rdb/format.h"
#include "io/byte_buffer.h"
#include "io/bytes.h"
#include "io/file.h"

namespace cairn::rdb {

class Input {
 public:
  explicit Input(std::string_view bytes) : window_(bytes), size_(bytes.size()), window_end_(size_) {}
  Input(io::File& file, uint64_t size) : file_(&file), size_(size) {}

  bool ok() const { return error_.empty(); }
  const std::string& error() const { return error_; }
  // Keeps the first reason.
  void Fail(std::string_view reason);

  uint64_t offset() const { return window_end_ - window_.size(); }
  uint64_t left() const { return ok() ? size_ - offset() : 0; }
  // Of a file's bytes before offset().
  uint64_t checksum() const { return Checksum(checksum_, consumed()); }

  // Valid until the next read. Empty after a failure.
  std::string_view Bytes(uint64_t size) {
    if (size > window_.size() && !Refill(size)) [[unlikely]]
      return {};
    const std::string_view bytes(window_.data(), size);
    window_.remove_prefix(size);
    return bytes;
  }
  template <typename T>
  T Fixed() {
    const std::string_view bytes = Bytes(sizeof(T));
    return bytes.empty() ? T{} : io::Load<T>(bytes.data());
  }
  uint64_t Length() { return LengthAfter(Fixed<uint8_t>()); }
  // Valid until the next read.
  std::string_view String();
  void SkipString();
  // The next bytes, as far as they are in memory. Valid until the next read.
  std::string_view buffered() const { return window_; }

 private:
  std::string_view consumed() const { return buffer_.view().substr(0, buffer_.size() - window_.size()); }
  bool Refill(uint64_t size);
  uint64_t LengthAfter(uint8_t first);
  std::string_view TextOf(int64_t number);
  std::string_view Decompress();

  io::File* file_ = nullptr;
  std::string_view window_;
  uint64_t size_;
  uint64_t window_end_ = 0;
  uint64_t checksum_ = 0;  // Of the bytes before the buffer.
  io::ByteBuffer buffer_;
  io::ByteBuffer decoded_;
  std::string error_;
};

}  // namespace cairn::rdb
