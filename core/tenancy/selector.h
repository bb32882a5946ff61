// One set of permissions: commands, keys and channels. A request must pass one selector as a whole.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/server/request.h"

namespace cairn {

struct Denial {
  // In the order of how far a request got.
  enum class Reason : uint8_t { kCommand, kKey, kChannel, kAuth };

  Reason reason = Reason::kCommand;
  std::string_view object;
  size_t argument = 0;
  std::string_view sort_option;  // If it is SORT's BY or GET that could reach a forbidden key.
};

class Selector {
 public:
  // Returns null, or why the rule is bad.
  const char* Apply(std::string_view rule, const CommandTable& commands);

  std::string DescribeCommands() const;
  std::string DescribeKeys() const;
  std::string DescribeChannels() const;
  std::string Describe() const;

  bool allows_everything() const {
    return all_keys_ && all_channels_ && all_commands_ && command_rules_.empty();
  }
  std::optional<Denial> Check(const Request& request) const;
  // For a command that finds keys by itself.
  bool MayRead(const Request& request, std::string_view key) const {
    return MayRun(request) && (all_keys_ || MayUseKey(key, key_flag::kAccess));
  }
  // A subscription to a pattern needs that very pattern.
  bool MayUseChannel(std::string_view channel, bool is_pattern) const;

 private:
  struct KeyPattern {
    std::string glob;
    bool reads = false;
    bool writes = false;
  };

  const char* AddKeyPattern(std::string_view rule);
  const char* AddChannelPattern(std::string_view glob);
  const char* ChangeCommands(bool allow, std::string_view name, const CommandTable& commands);
  void Allow(const CommandInfo& command, bool allow);
  bool MayRun(const Request& request) const;
  bool MayUseKey(std::string_view key, KeyFlags flags) const;

  bool all_commands_ = false;  // What the rules start from.
  std::vector<std::string> command_rules_;
  std::vector<bool> flipped_;                             // By id: those that differ from the start.
  std::multimap<uint16_t, std::string> first_arguments_;  // Allowed although their command is not.

  bool all_keys_ = false;
  std::vector<KeyPattern> keys_;
  bool all_channels_ = false;
  std::vector<std::string> channels_;
};

// Or NUL. Such a name or pattern would not survive a line of rules.
bool HasSpaces(std::string_view text);

}  // namespace cairn
