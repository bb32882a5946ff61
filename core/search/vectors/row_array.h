// Rows of equal size, numbered without gaps. They lie in chunks, so that growth copies little and
// shrinking gives memory back.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include "core/pages/counted.h"

namespace cairn::search {

class RowArray {
 public:
  explicit RowArray(size_t stride)
      : stride_(stride), shift_(std::bit_width(std::max<size_t>(kChunkBytes / stride, 1)) - 1) {}

  size_t size() const { return size_; }
  size_t stride() const { return stride_; }
  size_t bytes() const { return size_ * stride_; }

  // Aligned to a cache line if the stride is.
  char* operator[](size_t row) const {
    return chunks_[row >> shift_].get() + (row & ((size_t{1} << shift_) - 1)) * stride_;
  }

  // The new row is all zeros. Other rows may move.
  char* Append() {
    if (size_ == capacity_)
      capacity_ < chunk_rows() ? ResizeFirst(std::max<size_t>(2 * capacity_, 1)) : Add(chunk_rows());
    return static_cast<char*>(std::memset((*this)[size_++], 0, stride_));
  }
  // The last row takes its place.
  void Remove(size_t row) {
    if (row != --size_) std::memcpy((*this)[row], (*this)[size_], stride_);
    if (capacity_ > size_ + chunk_rows() + chunk_rows() / 2) {
      chunks_.pop_back();
      capacity_ -= chunk_rows();
    } else if (size_ < capacity_ / 4 && chunks_.size() == 1) {
      ResizeFirst(capacity_ / 2);
    }
  }

 private:
  static constexpr size_t kChunkBytes = 256 << 10;

  struct Deleter {
    size_t bytes;
    void operator()(char* chunk) const { Free(chunk, bytes); }
  };
  using Chunk = std::unique_ptr<char, Deleter>;

  size_t chunk_rows() const { return size_t{1} << shift_; }
  void Add(size_t rows) {
    chunks_.emplace_back(static_cast<char*>(Allocate(rows * stride_)), Deleter{rows * stride_});
    capacity_ += rows;
  }
  // While there is only one chunk, it may be less than whole.
  void ResizeFirst(size_t rows) {
    const CountedVector<Chunk> old = std::exchange(chunks_, {});
    capacity_ = 0;
    Add(rows);
    if (size_ > 0) std::memcpy(chunks_.front().get(), old.front().get(), bytes());
  }

  size_t stride_;
  unsigned shift_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  CountedVector<Chunk> chunks_;
};

}  // namespace cairn::search
