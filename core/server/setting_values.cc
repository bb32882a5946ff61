#include "core/server/setting_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "core/commands/args.h"

namespace cairn {
namespace {

absl::Status NotBetween(int64_t least, int64_t most) {
  return absl::InvalidArgumentError(fmt::format("argument must be between {} and {} inclusive", least, most));
}

}  // namespace

absl::StatusOr<bool> ParseYesNo(std::string_view text) {
  if (IsWord(text, "YES") || IsWord(text, "NO")) return IsWord(text, "YES");
  return absl::InvalidArgumentError("argument must be 'yes' or 'no'");
}

absl::StatusOr<int64_t> ParseBounded(std::string_view text, int64_t least, int64_t most) {
  const std::optional<int64_t> value = resp::ParseInteger(text);
  if (!value) return absl::InvalidArgumentError("argument couldn't be parsed into an integer");
  if (*value < least || *value > most) return NotBetween(least, most);
  return *value;
}

absl::StatusOr<uint64_t> ParseBytes(std::string_view text, uint64_t least) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"", 1},          {"B", 1},        {"K", 1000},          {"KB", 1 << 10},
      {"M", 1'000'000}, {"MB", 1 << 20}, {"G", 1'000'000'000}, {"GB", 1 << 30}};
  int64_t bytes = 0;
  const std::from_chars_result number = std::from_chars(text.begin(), text.end(), bytes);
  const auto* const unit = std::find_if(std::begin(kUnits), std::end(kUnits), [&](const auto& known) {
    return IsWord({number.ptr, text.end()}, known.first);
  });
  if (number.ec != std::errc() || bytes < 0 || unit == std::end(kUnits) ||
      __builtin_mul_overflow(bytes, unit->second, &bytes)) {
    return absl::InvalidArgumentError("argument must be a memory value");
  }
  if (static_cast<uint64_t>(bytes) < least) return NotBetween(least, std::numeric_limits<int64_t>::max());
  return bytes;
}

absl::StatusOr<size_t> ParseChoice(std::string_view text, std::span<const std::string_view> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].size() == text.size() && strncasecmp(names[i].data(), text.data(), text.size()) == 0)
      return i;
  }
  return absl::InvalidArgumentError(
      fmt::format("argument(s) must be one of the following: {}", fmt::join(names, ", ")));
}

}  // namespace cairn
