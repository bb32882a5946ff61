// A user: passwords, what it may run and touch, and the namespace that it is bound to.
//
// A user never changes once it is shared; ACL SETUSER makes a new one. So any thread may read it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/server/request.h"
#include "core/tenancy/selector.h"

namespace cairn {

class User {
 public:
  explicit User(std::string name);
  // As the default user is when nothing has been said of it.
  static User Unrestricted(std::string name, const CommandTable& commands);

  static constexpr std::string_view kUnmatchedParenthesis = "Unmatched parenthesis in acl selector";

  // Applies ACL SETUSER's rules. After an error the user is half changed, and must be thrown away.
  struct BadRule {
    std::string rule;
    std::string_view reason;
  };
  std::optional<BadRule> Apply(std::span<const std::string_view> rules, const CommandTable& commands);
  // Rules that make this user from a new one, with single spaces between them.
  std::string Describe() const;

  const std::string& name() const { return name_; }
  bool enabled() const { return enabled_; }
  bool needs_no_password() const { return no_password_; }
  std::vector<std::string_view> flags() const;
  const std::vector<std::string>& password_hashes() const { return password_hashes_; }
  const std::optional<std::string>& bound_namespace() const { return bound_namespace_; }
  // The first is the user's own rules; the rest are alternatives.
  const std::vector<Selector>& selectors() const { return selectors_; }

  // False for a user that was deleted and made anew.
  bool IsSameAccountAs(const User& other) const { return account_ == other.account_; }
  User InAccountOf(const User& other) const;

  bool Accepts(std::string_view password) const;
  bool allows_everything() const { return selectors_.front().allows_everything(); }
  std::optional<Denial> Check(const Request& request) const;
  bool MayUseChannel(std::string_view channel, bool is_pattern) const;

 private:
  // Null, or why the rule is bad.
  const char* ApplyOne(std::string_view rule, const CommandTable& commands);
  const char* ChangePasswords(std::string_view rule);

  std::string name_;
  uint64_t account_;
  bool enabled_ = false;
  bool no_password_ = false;
  bool sanitizes_payloads_ = true;
  std::vector<std::string> password_hashes_;
  std::optional<std::string> bound_namespace_;
  std::vector<Selector> selectors_ = std::vector<Selector>(1);
};

std::vector<std::string_view> SplitAtSpaces(std::string_view text);

}  // namespace cairn
