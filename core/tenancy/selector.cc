#include "core/tenancy/selector.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/commands/key_flags.h"
#include "core/commands/text.h"
#include "core/types/glob.h"

namespace cairn {
namespace {

constexpr const char* kSyntax = "Syntax error";
constexpr const char* kUnknown = "Unknown command or category name in ACL";

// SORT's BY and GET read keys that no argument names.
std::optional<std::string_view> SortOptionWithOtherKeys(const Request& request) {
  if (request.command->name != "sort" && request.command->name != "sort_ro") return std::nullopt;
  for (Args args(request.argv.subspan(2)); !args.empty(); args.Next()) {
    if (args.Take("LIMIT", 2)) {
      args.Next();
    } else if (const bool by = args.Take("BY", 1); by || args.Take("GET", 1)) {
      if (args[0].find('*') != std::string_view::npos) return by ? "BY" : "GET";
    } else {
      args.Take("STORE", 1);
    }
  }
  return std::nullopt;
}

}  // namespace

bool HasSpaces(std::string_view text) {
  return std::any_of(text.begin(), text.end(),
                     [](char byte) { return byte == '\0' || absl::ascii_isspace(byte); });
}

const char* Selector::Apply(std::string_view rule, const CommandTable& commands) {
  if (IsWord(rule, "ALLKEYS") || rule == "~*" || IsWord(rule, "RESETKEYS")) {
    all_keys_ = !IsWord(rule, "RESETKEYS");
    keys_.clear();
  } else if (IsWord(rule, "ALLCHANNELS") || rule == "&*" || IsWord(rule, "RESETCHANNELS")) {
    all_channels_ = !IsWord(rule, "RESETCHANNELS");
    channels_.clear();
  } else if (const bool all = IsWord(rule, "ALLCOMMANDS") || IsWord(rule, "+@ALL");
             all || IsWord(rule, "NOCOMMANDS") || IsWord(rule, "-@ALL")) {
    all_commands_ = all;
    command_rules_.clear();
    flipped_.clear();
    first_arguments_.clear();
  } else if (rule.starts_with('~') || rule.starts_with('%')) {
    return AddKeyPattern(rule);
  } else if (rule.starts_with('&')) {
    return AddChannelPattern(rule.substr(1));
  } else if (rule.starts_with('+') || rule.starts_with('-')) {
    return ChangeCommands(rule.front() == '+', rule.substr(1), commands);
  } else {
    return kSyntax;
  }
  return nullptr;
}

const char* Selector::AddKeyPattern(std::string_view rule) {
  if (all_keys_) {
    return "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any "
           "effect. Try 'resetkeys' to start with an empty list of patterns";
  }
  const size_t tilde = std::min(rule.find('~'), rule.size());
  const std::string rights = rule.front() == '%' ? LowerCase(rule.substr(1, tilde - 1)) : "rw";
  const std::string_view glob = rule.substr(std::min(tilde + 1, rule.size()));
  if (rights.empty() || rights.find_first_not_of("rw") != std::string::npos || HasSpaces(glob))
    return kSyntax;
  auto pattern =
      std::find_if(keys_.begin(), keys_.end(), [&](const KeyPattern& known) { return known.glob == glob; });
  if (pattern == keys_.end()) pattern = keys_.insert(pattern, {std::string(glob)});
  pattern->reads |= rights.find('r') != std::string::npos;
  pattern->writes |= rights.find('w') != std::string::npos;
  // Described as "~*", which nothing may follow.
  if (glob == "*" && pattern->reads && pattern->writes) {
    all_keys_ = true;
    keys_.clear();
  }
  return nullptr;
}

const char* Selector::AddChannelPattern(std::string_view glob) {
  if (all_channels_) {
    return "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have "
           "any effect. Try 'resetchannels' to start with an empty list of channels";
  }
  if (HasSpaces(glob)) return kSyntax;
  if (std::find(channels_.begin(), channels_.end(), glob) == channels_.end()) channels_.emplace_back(glob);
  return nullptr;
}

const char* Selector::ChangeCommands(bool allow, std::string_view name, const CommandTable& commands) {
  flipped_.resize(commands.all().size());
  if (name.starts_with('@')) {
    const std::optional<Categories> wanted = FindCategory(name.substr(1));
    if (!wanted) return kUnknown;
    for (const CommandInfo& command : commands.all()) {
      if ((command.categories & *wanted) != 0) Allow(command, allow);
    }
  } else if (const CommandInfo* const command = commands.FindByFullName(name)) {
    Allow(*command, allow);
    for (const CommandInfo* subcommand : command->subcommands) Allow(*subcommand, allow);
  } else {
    const size_t bar = name.rfind('|');
    const CommandInfo* const container =
        bar == std::string_view::npos || !allow ? nullptr : commands.FindByFullName(name.substr(0, bar));
    if (container == nullptr || !container->subcommands.empty()) return kUnknown;
    if (container->parent != nullptr) return "Allowing first-arg of a subcommand is not supported";
    if (bar + 1 == name.size() || HasSpaces(name)) return kSyntax;
    first_arguments_.emplace(container->id, LowerCase(name.substr(bar + 1)));
  }
  const std::string subject = LowerCase(name);
  std::erase_if(command_rules_, [&](std::string_view earlier) {
    return earlier.substr(1) == subject || earlier.substr(1).starts_with(subject + '|');
  });
  command_rules_.push_back((allow ? '+' : '-') + subject);
  return nullptr;
}

void Selector::Allow(const CommandInfo& command, bool allow) {
  flipped_[command.id] = allow != all_commands_;
  first_arguments_.erase(command.id);
}

std::string Selector::DescribeCommands() const {
  return fmt::format("{}@all{}{}", all_commands_ ? '+' : '-', command_rules_.empty() ? "" : " ",
                     fmt::join(command_rules_, " "));
}

std::string Selector::DescribeKeys() const {
  std::string text = all_keys_ ? "~*" : "";
  for (const KeyPattern& pattern : keys_) {
    const char* const rights = pattern.reads && pattern.writes ? "" : pattern.reads ? "%R" : "%W";
    text += fmt::format("{}{}~{}", text.empty() ? "" : " ", rights, pattern.glob);
  }
  return text;
}

std::string Selector::DescribeChannels() const {
  return all_channels_ ? "&*" : channels_.empty() ? "" : fmt::format("&{}", fmt::join(channels_, " &"));
}

std::string Selector::Describe() const {
  std::vector<std::string> parts = {DescribeKeys(), all_channels_ ? "" : "resetchannels", DescribeChannels(),
                                    DescribeCommands()};
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, " "));
}

bool Selector::MayRun(const Request& request) const {
  const CommandInfo& command = *request.command;
  if (command.Has(command_flag::kNoAuth) || all_commands_ != (!flipped_.empty() && flipped_[command.id]))
    return true;
  const auto [first, end] = first_arguments_.equal_range(command.id);
  return request.argv.size() > 1 && std::any_of(first, end, [&](const auto& allowed) {
           return allowed.second == LowerCase(request.argv[1]);
         });
}

bool Selector::MayUseKey(std::string_view key, KeyFlags flags) const {
  const bool reads = (flags & key_flag::kAccess) != 0;
  const bool writes = (flags & (key_flag::kUpdate | key_flag::kInsert | key_flag::kDelete)) != 0;
  return std::any_of(keys_.begin(), keys_.end(), [&](const KeyPattern& pattern) {
    return (pattern.reads || !reads) && (pattern.writes || !writes) && GlobMatches(pattern.glob, key);
  });
}

bool Selector::MayUseChannel(std::string_view channel, bool is_pattern) const {
  return all_channels_ || std::any_of(channels_.begin(), channels_.end(), [&](const std::string& glob) {
           return is_pattern ? glob == channel : GlobMatches(glob, channel);
         });
}

std::optional<Denial> Selector::Check(const Request& request) const {
  const CommandInfo& command = *request.command;
  if (!MayRun(request)) return Denial{Denial::Reason::kCommand, command.name};

  std::optional<Denial> denial;
  if (!all_keys_) {
    command.ForEachKey(request.argv, [&](size_t index, KeyFlags flags) {
      if (denial || MayUseKey(request.argv[index], KeyFlagsOf(command, request.argv, flags))) return;
      denial = {Denial::Reason::kKey, request.argv[index], index};
    });
    if (command.Has(command_flag::kChangesAnyKey) &&
        std::none_of(keys_.begin(), keys_.end(),
                     [](const KeyPattern& pattern) { return pattern.glob == "*" && pattern.writes; })) {
      return Denial{Denial::Reason::kKey, "*", request.argv.size()};
    }
    const auto reads_all = [](const KeyPattern& pattern) { return pattern.glob == "*" && pattern.reads; };
    const std::optional<std::string_view> option = denial ? std::nullopt : SortOptionWithOtherKeys(request);
    if (option && std::none_of(keys_.begin(), keys_.end(), reads_all)) {
      denial = {Denial::Reason::kKey, "*", request.argv.size(), *option};
    }
  }
  if (denial || all_channels_ || !command.Has(command_flag::kPubSub)) return denial;

  const bool subscribes =
      command.name == "subscribe" || command.name == "psubscribe" || command.name == "ssubscribe";
  for (size_t i = 1; i < (command.publishes() ? 2 : subscribes ? request.argv.size() : 0); ++i) {
    if (!MayUseChannel(request.argv[i], command.name == "psubscribe"))
      return Denial{Denial::Reason::kChannel, request.argv[i], i};
  }
  return std::nullopt;
}

}  // namespace cairn
