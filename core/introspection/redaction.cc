#include "core/introspection/redaction.h"

#include <algorithm>

#include "core/server/config.h"

namespace cairn {

std::vector<std::string_view> Redacted(const Request& request) {
  const Argv argv = request.argv;
  std::vector<std::string_view> words(argv.begin(), argv.end());
  const auto hide = [&](size_t first, size_t count) {
    for (size_t i = first; i < std::min(first + count, words.size()); ++i) words[i] = "(redacted)";
  };
  const std::string_view name = request.command->name;
  if (name == "auth") {
    hide(1, argv.size());
  } else if (name == "acl|setuser" || name == "acl|getuser" || name == "acl|deluser") {
    hide(2, argv.size());
  } else if (name == "hello") {
    for (size_t i = 1; i < argv.size(); ++i) {
      if (IsWord(argv[i], "AUTH")) hide(i + 1, 2);
    }
  } else if (name == "migrate") {
    for (size_t i = 6; i < argv.size() && !IsWord(words[i], "KEYS"); ++i) {
      if (IsWord(words[i], "AUTH")) hide(i + 1, 1);
      if (IsWord(words[i], "AUTH2")) hide(i + 1, 2);
    }
  } else if (name == "config|set") {
    for (size_t i = 2; i < argv.size(); i += 2) {
      // An unknown setting may be one of Redis's secrets.
      const Setting* const setting = FindSetting(argv[i]);
      if (setting == nullptr || setting->secret) hide(i + 1, 1);
    }
  }
  return words;
}

}  // namespace cairn
