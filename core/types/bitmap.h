// A string as a row of bits. Bit 0 is the top bit of the first byte, and bits past the end are zero.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/store/key.h"

namespace cairn {

// From 1 to 64 adjacent bits, the highest first.
struct BitField {
  size_t first_byte() const { return offset / 8; }
  size_t end_byte() const { return (offset + width + 7) / 8; }

  size_t offset = 0;
  unsigned width = 1;
};

uint64_t ReadBits(std::string_view bytes, BitField field);
// Writes the low bits of `value`, and grows the string to hold them.
void WriteBits(Key& key, BitField field, uint64_t value);

// Both look at the bits from `first` up to `end`, which lie within the bytes.
size_t CountOnes(std::string_view bytes, size_t first, size_t end);
std::optional<size_t> FindBit(std::string_view bytes, size_t first, size_t end, bool bit);

enum class BitOperation : uint8_t {
  kAnd,
  kOr,
  kXor,
  kNot,
  kDiff,   // In the first and none of the others.
  kDiff1,  // In one of the others and not the first.
  kAndOr,  // In the first and one of the others.
  kOne,    // In exactly one.
};

// As long as the longest source. There is at least one.
std::string CombineBits(BitOperation operation, std::span<const std::string_view> sources);

}  // namespace cairn
