// Numbers as Redis reads them from arguments and stored strings, and writes them back.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/store/result.h"

namespace cairn {

inline constexpr Error kNotAFloat("ERR value is not a valid float");
inline constexpr Error kNotPositive("ERR value is out of range, must be positive");

// Both take a plus sign, hexadecimal and infinity, and refuse spaces, NaN, and whatever overflows or
// underflows to zero.
Result<double> ToDouble(std::string_view text, Error error = kNotAFloat);
Result<long double> ToLongDouble(std::string_view text, Error error = kNotAFloat);

// Seventeen decimals without their trailing zeros, and never an exponent. `value` is finite.
std::string FormatLongDouble(long double value);

// An integer from `least` to `most`. The error for any other names both.
Result<int64_t> ToInt64Between(std::string_view text, int64_t least, int64_t most);
// Any integer whose negative is one too.
inline Result<int64_t> ToNegatable(std::string_view text) {
  return ToInt64Between(text, -INT64_MAX, INT64_MAX);
}

inline Result<int64_t> CheckedAdd(int64_t value, int64_t step) {
  int64_t sum = 0;
  if (__builtin_add_overflow(value, step, &sum)) return Error("ERR increment or decrement would overflow");
  return sum;
}
Result<long double> CheckedAdd(long double value, long double step);

// An integer's digits, with no allocation.
class IntegerText {
 public:
  template <typename Integer>
  explicit IntegerText(Integer value)
      : size_(std::to_chars(digits_.begin(), digits_.end(), value).ptr - digits_.begin()) {}

  std::string_view view() const { return {digits_.data(), size_}; }

 private:
  std::array<char, 20> digits_;
  size_t size_;
};

}  // namespace cairn
