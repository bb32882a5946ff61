#include "resp/double_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>

namespace cairn::resp {
namespace {

char* Put(char* at, std::string_view text) { return std::copy(text.begin(), text.end(), at); }

// `value` is finite and above zero.
char* PutDigits(char* at, double value) {
  // As in "1.25e+07".
  char buffer[32];
  char* const end = std::to_chars(buffer, std::end(buffer), value, std::chars_format::scientific).ptr;
  char* const e = std::find(buffer, end, 'e');
  int exponent = 0;
  std::from_chars(e + (e[1] == '+' ? 2 : 1), end, exponent);
  const std::string_view lead(buffer, 1);
  const std::string_view rest(std::min(buffer + 2, e), e);

  const int zeros = exponent - static_cast<int>(rest.size());
  if (zeros >= 0 && zeros < 8) return std::fill_n(Put(Put(at, lead), rest), zeros, '0');
  if (zeros >= 0 || (zeros <= -7 && std::abs(exponent) >= 4)) {
    at = Put(at, {buffer, e + 2});
    return std::to_chars(at, at + 3, std::abs(exponent)).ptr;
  }
  if (exponent < 0) return Put(Put(std::fill_n(Put(at, "0."), -exponent - 1, '0'), lead), rest);
  return Put(Put(Put(Put(at, lead), rest.substr(0, exponent)), "."), rest.substr(exponent));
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
