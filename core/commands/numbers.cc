#include "core/commands/numbers.h"

#include <fast_float/fast_float.h>

#include <cerrno>
#include <cmath>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "core/commands/args.h"

namespace cairn {
namespace {

// Room for the digits of the largest long double.
constexpr size_t kLongDoubleChars = 5120;

template <typename Float>
Result<Float> ParseWithLibc(std::string_view text, Float (*parse)(const char*, char**), Error error) {
  if (text.empty() || absl::ascii_isspace(text.front())) return error;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const Float value = parse(terminated.c_str(), &end);
  const bool out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  if (end != terminated.c_str() + terminated.size() || out_of_range || std::isnan(value)) return error;
  return value;
}

}  // namespace

Result<double> ToDouble(std::string_view text, Error error) {
  double value = 0;
  const auto [end, failure] = fast_float::from_chars(text.begin(), text.end(), value);
  // fast_float knows no plus sign or hexadecimal, and rounds to zero or infinity without saying so.
  if (failure == std::errc() && end == text.end() && (std::isnormal(value) || text == "0")) return value;
  return ParseWithLibc(text, std::strtod, error);
}

Result<long double> ToLongDouble(std::string_view text, Error error) {
  if (text.size() >= kLongDoubleChars) return error;
  return ParseWithLibc(text, std::strtold, error);
}

std::string FormatLongDouble(long double value) {
  std::array<char, kLongDoubleChars> digits;
  std::string_view text(digits.begin(),
                        std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, 17).ptr);
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text == "-0" ? "0" : text);
}

Result<int64_t> ToInt64Between(std::string_view text, int64_t least, int64_t most) {
  const int64_t value = TRY(ToInt64(text));
  if (value >= least && value <= most) return value;
  return Error::Format("ERR value is out of range, value must between {} and {}", least, most);
}

Result<long double> CheckedAdd(long double value, long double step) {
  const long double sum = value + step;
  if (!std::isfinite(sum)) return Error("ERR increment would produce NaN or Infinity");
  return sum;
}

}  // namespace cairn
