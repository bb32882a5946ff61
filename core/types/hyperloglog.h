// HyperLogLog sketches, which are strings in Redis's layout:
//
//   header (16)  "HYLL", 0 for dense or 1 for sparse, three spare bytes, and the last count in eight
//                little-endian bytes whose top bit says that it is stale
//   dense        16,384 registers of six bits, from the low bits of each byte up
//   sparse       runs of equal registers: 00nnnnnn and 01nnnnnn nnnnnnnn are n + 1 zeros,
//                and 1vvvvvnn is n + 1 times the value v + 1
//
// A client can store any bytes, so every function checks what it reads.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/store/key.h"
#include "core/store/result.h"

namespace cairn::hyperloglog {

inline constexpr size_t kRegisters = 1 << 14;

// The registers of any number of sketches together.
class Union {
 public:
  // These and the functions below take keys from Open().
  Status Include(const Key& key);
  uint64_t Estimate() const;
  // The key must have been included.
  Status StoreIn(Key& key) const;

 private:
  std::array<char, kRegisters> registers_{};
  bool has_dense_ = false;
};

// The key is missing or has a sketch's header.
Result<Key> Open(Transaction& store, std::string_view name);

// Returns whether the key was created or a register rose.
Result<bool> Add(Key& key, std::span<const std::string_view> elements);

// Keeps the count in the header until the sketch changes.
Result<uint64_t> Count(Key& key);

}  // namespace cairn::hyperloglog
