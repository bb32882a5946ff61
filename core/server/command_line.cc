#include "core/server/command_line.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {

absl::StatusOr<Config> ParseCommandLine(std::span<const std::string_view> arguments) {
  const auto is_flag = [](std::string_view word) { return word.starts_with("--"); };
  Config config;
  for (auto word = arguments.begin(); word != arguments.end();) {
    if (!is_flag(*word)) return absl::InvalidArgumentError(fmt::format("expected --name before '{}'", *word));
    const std::string_view flag = *word++;
    const size_t equals = std::min(flag.find('='), flag.size());
    const Setting* const setting = FindSetting(flag.substr(2, equals - 2));
    if (setting == nullptr)
      return absl::InvalidArgumentError(fmt::format("unknown setting {}", flag.substr(0, equals)));

    std::string value(flag.substr(std::min(equals + 1, flag.size())));
    if (equals == flag.size()) {
      if (word == arguments.end()) return absl::InvalidArgumentError(fmt::format("{} needs a value", flag));
      // The first value may itself begin with two dashes, as a password can.
      const auto end = std::find_if(word + 1, arguments.end(), is_flag);
      value = fmt::to_string(fmt::join(std::exchange(word, end), end, " "));
    }
    if (const absl::Status status = setting->set(config, value); !status.ok()) {
      return absl::InvalidArgumentError(
          fmt::format("--{}: {}", setting->name, std::string(status.message())));
    }
  }
  return config;
}

std::string HelpText(std::string_view program) {
  std::string text = fmt::format("Usage: {} [--setting value ...]\n", program);
  std::string_view group;
  for (const Setting& setting : Settings()) {
    if (setting.group.empty()) continue;
    if (std::exchange(group, setting.group) != setting.group) text += fmt::format("\n{}\n", group);
    text += fmt::format("  --{:<27}{}\n", setting.name, setting.help);
  }
  return text;
}

}  // namespace cairn
