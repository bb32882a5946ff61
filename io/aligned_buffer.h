// Uninitialised memory that direct I/O accepts. One thread uses it at a time.
#pragma once

#include <memory>
#include <new>
#include <span>

#include "io/file.h"

namespace cairn::io {

class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(size_t size)
      : bytes_(static_cast<char*>(operator new(size, kAlignment))), size_(size) {}

  char* data() const { return bytes_.get(); }
  size_t size() const { return bytes_ ? size_ : 0; }
  std::span<char> span() const { return {data(), size()}; }

 private:
  static constexpr std::align_val_t kAlignment{kDirectAlignment};
  struct Release {
    void operator()(char* bytes) const { operator delete(bytes, kAlignment); }
  };

  std::unique_ptr<char, Release> bytes_;
  size_t size_ = 0;
};

}  // namespace cairn::io
