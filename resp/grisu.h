// A double's decimal digits by Loitsch's Grisu2 ("Printing Floating-Point Numbers Quickly and
// Accurately with Integers", 2010).
//
// They always read back exactly, but for about one double in a thousand they are not the shortest or
// the closest that would. Those are the digits that Redis sends, which std::to_chars cannot give.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace cairn::resp {

// digits() times ten to the `exponent`.
struct Decimal {
  std::string_view digits() const { return {buffer.data(), size}; }

  std::array<char, 20> buffer{};
  size_t size = 0;
  int exponent = 0;
};

// `value` is finite and above zero.
Decimal Grisu2(double value);

}  // namespace cairn::resp
