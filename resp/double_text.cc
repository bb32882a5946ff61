#include "resp/double_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "resp/grisu.h"

namespace cairn::resp {
namespace {

char* Put(char* at, std::string_view text) { return std::copy(text.begin(), text.end(), at); }

// `value` is finite and above zero.
char* PutDigits(char* at, double value) {
  const Decimal decimal = Grisu2(value);
  const std::string_view digits = decimal.digits();
  const int zeros = decimal.exponent;
  const int magnitude = zeros + static_cast<int>(digits.size()) - 1;
  if (zeros >= 0 && zeros < 8) return std::fill_n(Put(at, digits), zeros, '0');
  if (zeros < 0 && (zeros > -7 || std::abs(magnitude) < 4)) {
    if (magnitude < 0) return Put(std::fill_n(Put(at, "0."), -magnitude - 1, '0'), digits);
    return Put(Put(Put(at, digits.substr(0, magnitude + 1)), "."), digits.substr(magnitude + 1));
  }
  *at++ = digits.front();
  if (digits.size() > 1) at = Put(Put(at, "."), digits.substr(1));
  at = Put(at, magnitude < 0 ? "e-" : "e+");
  return std::to_chars(at, at + 3, std::abs(magnitude)).ptr;
}

char* PutDouble(char* at, double value) {
  if (std::isnan(value)) return Put(at, "nan");
  if (std::signbit(value)) *at++ = '-';
  value = std::abs(value);
  if (std::isinf(value)) return Put(at, "inf");
  if (value > 0x1p62 || value != std::trunc(value)) return PutDigits(at, value);
  return std::to_chars(at, at + 20, static_cast<int64_t>(value)).ptr;
}

}  // namespace

DoubleText::DoubleText(double value) : size_(PutDouble(text_.data(), value) - text_.data()) {}

}  // namespace cairn::resp
