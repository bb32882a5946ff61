#include "core/server/command_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/server/config_file.h"
#include "io/try.h"

namespace cairn {

absl::StatusOr<Config> ParseCommandLine(std::span<const std::string_view> arguments) {
  const auto is_flag = [](std::string_view word) { return word.starts_with("--"); };
  ConfigReader reader;
  auto word = arguments.begin();
  if (word != arguments.end() && !is_flag(*word)) {
    const std::string path(*word++);
    TRY(reader.ReadFile(path == "-" ? "/dev/stdin" : path));
    if (path != "-") reader.config().file = std::filesystem::absolute(path);
  }
  while (word != arguments.end()) {
    if (!is_flag(*word)) return absl::InvalidArgumentError(fmt::format("expected --name before '{}'", *word));
    const std::string_view flag = word++->substr(2);
    const size_t equals = std::min(flag.find('='), flag.size());
    Directive directive{.name = std::string(flag.substr(0, equals)), .where = "the command line"};
    if (equals < flag.size()) {
      directive.words.emplace_back(flag.substr(equals + 1));
    } else if (word != arguments.end()) {
      // The first value may itself begin with two dashes, as a password can.
      const auto end = std::find_if(word + 1, arguments.end(), is_flag);
      directive.words.assign(std::exchange(word, end), end);
    }
    const Setting* const setting = TRY(reader.Apply(directive));
    if (setting != nullptr && setting->get) reader.config().overridden.insert(setting->name);
  }
  return std::move(reader.config());
}

std::string HelpText(std::string_view program, bool all) {
  std::string text = fmt::format(
      "Usage: {0} [redis.conf] [--setting value ...]\n       {0} --help [all] | --version\n", program);
  std::string_view group;
  for (const Setting& setting : Settings()) {
    if (all ? setting.group.empty() || setting.group == "Unsupported" : !setting.common) continue;
    if (std::exchange(group, setting.group) != setting.group) text += fmt::format("\n{}\n", group);
    text += fmt::format("  --{:<{}}{}\n", setting.name, all ? 35 : 18, setting.help);
  }
  return text;
}

}  // namespace cairn
