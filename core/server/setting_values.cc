#include "core/server/setting_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "absl/strings/numbers.h"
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

absl::StatusOr<std::vector<double>> ParsePercentiles(std::string_view text) {
  const absl::Status invalid =
      absl::InvalidArgumentError("Invalid latency-tracking-info-percentiles parameters");
  const auto words = resp::SplitWords(text);
  if (!words) return invalid;
  std::vector<double> percentiles;
  for (const std::string& word : *words) {
    double& value = percentiles.emplace_back();
    if (!absl::SimpleAtod(word, &value)) return invalid;
    if (!(value >= 0 && value <= 100)) {
      return absl::InvalidArgumentError(
          "latency-tracking-info-percentiles parameters should sit between [0.0,100.0]");
    }
  }
  return percentiles;
}

absl::StatusOr<OutputLimits> ParseOutputLimits(std::string_view text, OutputLimits limits) {
  constexpr std::string_view kClasses[] = {"normal", "slave", "pubsub"};
  const auto words = resp::SplitWords(text);
  if (!words || words->empty() || words->size() % 4 != 0) {
    return absl::InvalidArgumentError("Wrong number of arguments in buffer limit configuration.");
  }
  for (auto word = words->begin(); word != words->end(); word += 4) {
    const auto index = ParseChoice(IsWord(word[0], "REPLICA") ? "slave" : word[0], kClasses);
    if (!index.ok())
      return absl::InvalidArgumentError("Invalid client class specified in buffer limit configuration.");
    const auto hard = ParseBytes(word[1]);
    const auto soft = ParseBytes(word[2]);
    const auto seconds = ParseBounded(word[3], 0, INT_MAX);
    if (!hard.ok() || !soft.ok() || !seconds.ok()) {
      return absl::InvalidArgumentError(
          "Error in hard, soft or soft_seconds setting in buffer limit configuration.");
    }
    limits[*index] = {*hard, *soft, *seconds};
  }
  return limits;
}

std::string ShowOutputLimits(const OutputLimits& limits) {
  const auto show = [&](ClientClass kind) {
    return fmt::format("{} {} {}", limits[kind].hard_bytes, limits[kind].soft_bytes,
                       limits[kind].soft_seconds);
  };
  return fmt::format("normal {} slave {} pubsub {}", show(kNormalClient), show(kReplicaClient),
                     show(kSubscriber));
}

}  // namespace cairn
