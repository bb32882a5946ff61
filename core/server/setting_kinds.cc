#include "core/server/setting_kinds.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "resp/text.h"

namespace cairn::setting_kind {

Value Fixed(std::string_view only, std::string_view why) {
  return {[=](Config&, std::string_view text) {
            return ParseChoice(text, {&only, 1}).ok() ? absl::OkStatus()
                                                      : absl::InvalidArgumentError(std::string(why));
          },
          [=](const Config&) { return std::string(only); }, only.empty() ? "\"\"" : std::string(only)};
}

Value OctalMode() {
  const auto parse = [](std::string_view text) -> absl::StatusOr<int64_t> {
    int64_t mode = -1;
    if (std::from_chars(text.begin(), text.end(), mode, 8).ptr == text.end() && mode >= 0 && mode <= 0777)
      return mode;
    return absl::InvalidArgumentError("argument must be an octal mode up to 777");
  };
  return Make(FIELD(unix_socket_mode), parse, [](int64_t mode) { return fmt::format("{:o}", mode); })
      .Taking("number");
}

Value Password() {
  return {[](Config& config, std::string_view text) {
            config.password = text;
            ++config.password_changes;
            return absl::OkStatus();
          },
          Text(FIELD(password)).get, "text"};
}

Value AppendOnly() {
  return {Make(FIELD(append_only), ParseYesNo, [](auto) { return ""; }).set,
          [](const Config& config) { return std::string(YesNo(config.keeps_files())); }, "yes, no"};
}

Value SaveRules() {
  const auto parse = [](std::string_view text) -> absl::StatusOr<std::string> {
    const auto words = resp::SplitWords(text);
    const auto is_count = [](const std::string& word) { return resp::ParseInteger(word) >= 0; };
    if (!words || words->size() % 2 != 0 || !std::all_of(words->begin(), words->end(), is_count)) {
      return absl::InvalidArgumentError("Invalid save parameters");
    }
    return fmt::to_string(fmt::join(*words, " "));
  };
  return Make(FIELD(save), parse, [](const std::optional<std::string>& rules) { return rules.value_or(""); })
      .Taking("seconds changes ...", Form::kAddedWords);
}

Value OutputLimitsByClass() {
  return {[](Config& config, std::string_view text) -> absl::Status {
            config.output_limits = TRY(ParseOutputLimits(text, config.output_limits));
            return absl::OkStatus();
          },
          [](const Config& config) { return ShowOutputLimits(config.output_limits); },
          "class hard soft seconds ...", Form::kWords};
}

Value Percentiles() {
  return Make(FIELD(latency_percentiles), ParsePercentiles,
              [](const std::vector<double>& values) { return fmt::to_string(fmt::join(values, " ")); })
      .Taking("list", Form::kWords);
}

Value Primary() {
  const auto parse = [](std::string_view text) -> absl::StatusOr<std::optional<PrimaryAddress>> {
    const size_t space = std::min(text.find(' '), text.size());
    if (text.empty() || ParseChoice(text, std::array<std::string_view, 1>{"no one"}).ok())
      return std::nullopt;
    if (const auto primary =
            PrimaryAddress::Parse(text.substr(0, space), text.substr(std::min(space + 1, text.size()))))
      return primary;
    return absl::InvalidArgumentError("argument must be a host and a port");
  };
  const auto show = [](const std::optional<PrimaryAddress>& primary) {
    return primary ? fmt::format("{} {}", primary->host, primary->port) : "";
  };
  return Make(FIELD(replication.primary), parse, show).Taking("host port", Form::kWords);
}

}  // namespace cairn::setting_kind
