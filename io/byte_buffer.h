// Growable bytes that, unlike a string's, can be written in place without being cleared first.
// One thread uses a buffer at a time.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>
#include <utility>

namespace cairn::io {

class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { swap(other); }
  ByteBuffer& operator=(ByteBuffer other) noexcept {
    swap(other);
    return *this;
  }
  ~ByteBuffer() { std::free(data_); }

  void swap(ByteBuffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  char* data() { return data_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }

  // Makes room for `bytes` more and returns where they go. Commit() then says where they ended.
  char* Reserve(size_t bytes) {
    if (capacity_ - size_ < bytes) [[unlikely]]
      Grow(size_ + bytes);
    return data_ + size_;
  }
  void Commit(const char* end) { size_ = end - data_; }

  void Append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(Reserve(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }

  void Truncate(size_t size) { size_ = size; }

  // Empties the buffer, and frees it if it has grown past `keep` bytes.
  void Clear(size_t keep) {
    size_ = 0;
    if (capacity_ > keep) [[unlikely]]
      *this = ByteBuffer();
  }

 private:
  [[gnu::noinline]] void Grow(size_t needed) {
    const size_t capacity = std::max(needed, capacity_ + capacity_ / 2 + 256);
    void* grown = std::realloc(data_, capacity);
    if (grown == nullptr) throw std::bad_alloc();
    data_ = static_cast<char*>(grown);
    capacity_ = capacity;
  }

  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace cairn::io
