// Variable-length integers, seven bits a byte, and a bounds-checked reader.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "io/bytes.h"

namespace cairn::persistence {

inline constexpr size_t kMaxVarintSize = 10;

constexpr size_t VarintSize(uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

inline char* PutVarint(char* to, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

// Reading past the end yields zeros and clears ok(), so one check can follow many reads.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }

  std::string_view Bytes(uint64_t size) {
    if (size > rest_.size()) [[unlikely]]
      return Fail();
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }

  template <typename T>
  T Fixed() {
    const std::string_view bytes = Bytes(sizeof(T));
    return bytes.empty() ? T{} : io::Load<T>(bytes.data());
  }

  uint64_t Varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    Fail();
    return 0;
  }

 private:
  std::string_view Fail() {
    ok_ = false;
    return rest_ = {};
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace cairn::persistence
