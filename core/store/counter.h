// A count that one thread writes and any may read, so adding to it needs no locked instruction.
#pragma once

#include <atomic>
#include <cstdint>

namespace cairn {

class Counter {
 public:
  void Add(uint64_t amount = 1) { value_.store(value() + amount, std::memory_order_relaxed); }
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

}  // namespace cairn
