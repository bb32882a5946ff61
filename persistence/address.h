// Where a blob lies on disk, in 62 bits: segment (16), offset in its payload (30) and size (16).
//
// Sizes below 8 KB are exact. Larger ones are rounded up by at most one part in 2,048; the blob's
// own prefix has its exact length. No address is zero, because segments are numbered from one.
#pragma once

#include <bit>
#include <cstdint>

namespace cairn::persistence {

// Names a segment file. An id is given out again once nothing refers to its segment.
using SegmentId = uint16_t;

class Address {
 public:
  static constexpr uint64_t kOffsetLimit = uint64_t{1} << 30;

  constexpr Address() = default;
  constexpr Address(SegmentId segment, uint64_t offset, uint64_t size)
      : bits_(uint64_t{segment} << 46 | offset << 16 | SizeCode(size)) {}

  static constexpr Address FromBits(uint64_t bits) {
    Address address;
    address.bits_ = bits;
    return address;
  }

  constexpr uint64_t bits() const { return bits_; }
  constexpr SegmentId segment() const { return static_cast<SegmentId>(bits_ >> 46); }
  constexpr uint64_t offset() const { return bits_ >> 16 & (kOffsetLimit - 1); }
  constexpr uint64_t size() const {
    const uint64_t code = bits_ & 0xffff;
    return code < kExactBelow ? code : (kSteps + code % kSteps) << (code / kSteps - 2);
  }

  constexpr explicit operator bool() const { return bits_ != 0; }
  constexpr bool operator==(const Address&) const = default;

 private:
  static constexpr uint64_t kExactBelow = 8192;
  static constexpr uint64_t kSteps = 2048;  // For each doubling of the size.

  static constexpr uint64_t SizeCode(uint64_t size) {
    if (size < kExactBelow) return size;
    const uint64_t shift = std::bit_width(size) - std::bit_width(kSteps);
    const uint64_t steps = (size + (uint64_t{1} << shift) - 1) >> shift;
    return (shift + 1) * kSteps + steps;
  }

  uint64_t bits_ = 0;
};

}  // namespace cairn::persistence
