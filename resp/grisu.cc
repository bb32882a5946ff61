#include "resp/grisu.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace cairn::resp {
namespace {

using Wide = __uint128_t;

// `bits` times two to the `exponent`.
struct Binary {
  Binary Normalized() const {
    const int shift = std::countl_zero(bits);
    return {bits << shift, exponent - shift};
  }

  uint64_t bits = 0;
  int exponent = 0;
};

constexpr uint64_t RoundedTopHalf(Wide value) { return (value + (Wide{1} << 63)) >> 64; }

// Every eighth power of ten, normalized.
constexpr int kFirstPower = -348;
constexpr int kPowerStep = 8;
constexpr auto kPowers = [] {
  std::array<Binary, 87> powers;
  for (const int sign : {-1, 1}) {
    Wide bits = Wide{1} << 127;
    int exponent = -127;
    for (int power = 0; power >= kFirstPower && power < kFirstPower + kPowerStep * std::ssize(powers);
         power += sign) {
      if (const int index = power - kFirstPower; index % kPowerStep == 0) {
        powers[index / kPowerStep] = {RoundedTopHalf(bits), exponent + 64};
      }
      bits = sign < 0 ? bits / 10 : (bits >> 4) * 10;
      for (exponent += sign < 0 ? 0 : 4; bits >> 127 == 0; --exponent) bits <<= 1;
    }
  }
  return powers;
}();

// Scaling leaves at most this many bits after the binary point, so ten times a fraction fits.
constexpr int kMaxFractionBits = 60;

// The digits so far are `rest` below the top of an interval of `width`. Lowers the last one, which is
// worth `unit`, while that brings them nearer to the value, which is `distance` below the top.
void Approach(char& digit, uint64_t rest, uint64_t unit, uint64_t width, uint64_t distance) {
  for (; rest < distance && width - rest >= unit &&
         (rest + unit < distance || distance - rest > rest + unit - distance);
       rest += unit) {
    --digit;
  }
}

// Appends digits of `top` until they are within `width` of it.
void Generate(Binary top, uint64_t width, uint64_t distance, Decimal& out) {
  const int point = -top.exponent;
  const uint64_t one = uint64_t{1} << point;
  auto whole = static_cast<uint32_t>(top.bits >> point);
  uint64_t fraction = top.bits & (one - 1);
  const auto append = [&](uint64_t digit) -> char& {
    return out.buffer[out.size++] = static_cast<char>('0' + digit);
  };

  uint32_t unit = 1;
  for (; whole / 10 >= unit; unit *= 10) ++out.exponent;
  for (; unit > 0; unit /= 10, --out.exponent) {
    char& digit = append(whole / unit);
    whole %= unit;
    const uint64_t rest = (uint64_t{whole} << point) + fraction;
    if (rest <= width) return Approach(digit, rest, uint64_t{unit} << point, width, distance);
  }
  for (;; --out.exponent) {
    fraction *= 10;
    width *= 10;
    distance *= 10;
    char& digit = append(fraction >> point);
    fraction &= one - 1;
    if (fraction < width) return Approach(digit, fraction, one, width, distance);
  }
}

}  // namespace

Decimal Grisu2(double value) {
  constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
  const auto raw = std::bit_cast<uint64_t>(value);
  const auto biased = static_cast<int>(raw >> 52);
  const Binary exact{(raw & (kHiddenBit - 1)) | (biased > 0 ? kHiddenBit : 0), std::max(biased, 1) - 1075};

  // Halfway to each neighbour. The one below a power of two is twice as near.
  const Binary upper = Binary{2 * exact.bits + 1, exact.exponent - 1}.Normalized();
  const uint64_t middle = exact.Normalized().bits;
  const uint64_t lower = middle - (upper.bits - middle) / (exact.bits == kHiddenBit ? 2 : 1);

  const auto power = std::partition_point(kPowers.begin(), kPowers.end(), [&](const Binary& candidate) {
    return upper.exponent + candidate.exponent + 64 < -kMaxFractionBits;
  });
  const auto scaled = [&](uint64_t bits) { return RoundedTopHalf(Wide{bits} * power->bits); };
  // Each product may be off by one, so the interval shrinks by that at both ends.
  const Binary top{scaled(upper.bits) - 1, upper.exponent + power->exponent + 64};
  Decimal decimal{.exponent = -(kFirstPower + kPowerStep * static_cast<int>(power - kPowers.begin()))};
  Generate(top, top.bits - (scaled(lower) + 1), top.bits - scaled(middle), decimal);
  return decimal;
}

}  // namespace cairn::resp
