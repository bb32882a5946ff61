// The kinds of value that rows of the table of settings have. Each ties a member of Config to the way that
// it is read and shown.
#pragma once

#include <fmt/format.h>

#include <climits>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/server/config.h"
#include "core/server/setting_values.h"
#include "io/try.h"

namespace cairn::setting_kind {

using Form = Setting::Form;

struct Value {
  std::function<absl::Status(Config&, std::string_view)> set;
  std::function<std::string(const Config&)> get;
  std::string values;
  Form form = Form::kWord;

  Value Taking(std::string what, Form words = Form::kWord) && {
    return {std::move(set), std::move(get), std::move(what), words};
  }
};

// `field` picks a member out of a Config, const or not.
// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot be put in parentheses.
#define FIELD(member) \
  [](auto& config) -> auto& { return config.member; }
// NOLINTEND(bugprone-macro-parentheses)

template <typename Field, typename Parse, typename Show>
Value Make(Field field, Parse parse, Show show) {
  return {[=](Config& config, std::string_view text) -> absl::Status {
            field(config) = TRY(parse(text));
            return absl::OkStatus();
          },
          [=](const Config& config) { return std::string(show(field(config))); }};
}

inline std::string_view YesNo(bool value) { return value ? "yes" : "no"; }

template <typename Field>
Value Flag(Field field) {
  return Make(field, ParseYesNo, YesNo).Taking("yes, no");
}

template <typename Field>
Value Number(Field field, int64_t least, int64_t most = INT_MAX) {
  return Make(
             field, [=](std::string_view text) { return ParseBounded(text, least, most); },
             [](int64_t value) { return std::to_string(value); })
      .Taking("number");
}

template <typename Field>
Value Bytes(Field field, uint64_t least = 0) {
  return Make(
             field, [=](std::string_view text) { return ParseBytes(text, least); },
             [](const std::optional<uint64_t>& value) { return std::to_string(value.value_or(0)); })
      .Taking("size");
}

template <typename Field>
Value Text(Field field) {
  return Make(
             field, [](std::string_view text) { return absl::StatusOr<std::string>(std::string(text)); },
             [](const std::string& value) { return value; })
      .Taking("text");
}

// `names` are in the order of the enumeration.
template <typename Field>
Value Choice(Field field, const std::vector<std::string_view>& names) {
  using Enum = std::decay_t<decltype(field(std::declval<Config&>()))>;
  return Make(
             field,
             [=](std::string_view text) -> absl::StatusOr<Enum> {
               return static_cast<Enum>(TRY(ParseChoice(text, names)));
             },
             [=](Enum value) { return names[static_cast<size_t>(value)]; })
      .Taking(fmt::to_string(fmt::join(names, ", ")));
}

// Not empty, and split at `separator`.
template <typename Field>
Value List(Field field, char separator) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<std::vector<std::string>> {
    std::vector<std::string> items = absl::StrSplit(std::string(text), separator, absl::SkipEmpty());
    if (items.empty()) return absl::InvalidArgumentError("argument must not be empty");
    return items;
  };
  return Make(field, parse,
              [=](const std::vector<std::string>& items) {
                return fmt::to_string(fmt::join(items, std::string(1, separator)));
              })
      .Taking("list", separator == ' ' ? Form::kWords : Form::kWord);
}

template <typename Field>
Value Checked(Field field, bool (*is_valid)(std::string_view), std::string_view otherwise) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<std::string> {
    if (!is_valid(text)) return absl::InvalidArgumentError(std::string(otherwise));
    return std::string(text);
  };
  return Make(field, parse, [](const std::string& value) { return value; }).Taking("text");
}

template <typename Field>
Value FileName(Field field) {
  return Checked(
      field, [](std::string_view text) { return !text.empty() && text.find('/') == std::string_view::npos; },
      "argument can't be a path, just a filename");
}

template <typename Field>
Value HostName(Field field) {
  return Checked(
      field, [](std::string_view text) { return text.empty() || IsHostName(text); },
      "argument must be a host's name or address");
}

// Keeps a line of `least` to `most` words, for whoever can tell what it means.
inline auto Kept(std::vector<Directive> Config::*list, size_t least, size_t most) {
  return [=](Config& config, const Directive& line) {
    if (line.words.size() < least || line.words.size() > most)
      return absl::InvalidArgumentError("wrong number of arguments");
    (config.*list).push_back(line);
    return absl::OkStatus();
  };
}

// Takes no value but `only`.
Value Fixed(std::string_view only, std::string_view why);

// Each of these is for one setting.
Value OctalMode();
Value Password();
Value AppendOnly();
Value SaveRules();
Value OutputLimitsByClass();
Value Percentiles();
Value Primary();

}  // namespace cairn::setting_kind
