// Redis's own spellings of integers and of quoted words.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::resp {

// Only the canonical spelling counts: no plus sign, spaces, leading zeros or "-0".
inline std::optional<int64_t> ParseInteger(std::string_view text) {
  const size_t first_digit = text.starts_with('-') ? 1 : 0;
  if (text.size() <= first_digit || (text[first_digit] == '0' && text.size() > 1)) return std::nullopt;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

// Splits an inline request or a line of a configuration file. Nothing if its quotes do not balance.
std::optional<std::vector<std::string>> SplitWords(std::string_view line);

// One double-quoted word of printable ASCII that SplitWords() turns back into `bytes`.
std::string Quote(std::string_view bytes);

}  // namespace cairn::resp
