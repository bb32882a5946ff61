#include "core/tenancy/acl_file.h"

#include <algorithm>

namespace cairn {

bool IsUserName(std::string_view name) { return !name.empty() && !HasSpaces(name); }

std::string AclLine(const User& user) { return fmt::format("user {} {}", user.name(), user.Describe()); }

absl::StatusOr<UserMap> ParseAclFile(std::string_view path, std::string_view text,
                                     const CommandTable& commands) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  UserMap users;
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::vector<std::string_view> words =
        SplitAtSpaces(text.substr(0, text[end - 1] == '\n' ? end - 1 : end));
    text.remove_prefix(end);
    const auto refuse = [&](std::string_view why) {
      return absl::InvalidArgumentError(fmt::format("{}:{}: {}", path, number, why));
    };
    if (words.empty() || words[0].starts_with('#')) continue;
    if (words.size() < 2 || !IsWord(words[0], "USER") || !IsUserName(words[1])) {
      return refuse("a line should start with 'user' and a name, in UTF-8");
    }
    User user{std::string(words[1])};
    // The rule itself is left out, since it may be a password.
    if (const auto bad = user.Apply(std::span(words).subspan(2), commands)) return refuse(bad->reason);
    if (!users.emplace(words[1], std::make_shared<User>(std::move(user))).second) {
      return refuse(fmt::format("Duplicate user '{}' found", words[1]));
    }
  }
  return users;
}

}  // namespace cairn
