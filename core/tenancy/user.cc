#include "core/tenancy/user.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <atomic>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace cairn {
namespace {

constexpr std::string_view kBind = "NAMESPACE:";
// For names that would not survive a line of rules.
constexpr std::string_view kBindInHex = "NAMESPACE-HEX:";

std::atomic<uint64_t> accounts_opened = 0;

std::string HashOf(std::string_view password) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(password.data()), password.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool IsHex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::vector<std::string_view> SplitAtSpaces(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r";
  std::vector<std::string_view> words;
  for (size_t start = 0; (start = text.find_first_not_of(kSpaces)) != std::string_view::npos;) {
    text.remove_prefix(start);
    text.remove_prefix(words.emplace_back(text.substr(0, text.find_first_of(kSpaces))).size());
  }
  return words;
}

User::User(std::string name) : name_(std::move(name)), account_(++accounts_opened) {}

User User::InAccountOf(const User& other) const {
  User same = *this;
  same.account_ = other.account_;
  return same;
}

User User::Unrestricted(std::string name, const CommandTable& commands) {
  User user(std::move(name));
  CHECK(!user.Apply(SplitAtSpaces("on nopass ~* &* +@all"), commands));
  return user;
}

std::optional<User::BadRule> User::Apply(std::span<const std::string_view> rules,
                                         const CommandTable& commands) {
  for (auto next = rules.begin(); next != rules.end();) {
    // A selector's rules may come as one argument or as several.
    std::string rule(*next++);
    for (const std::string_view first = next[-1]; rule.starts_with('(') && !rule.ends_with(')'); ++next) {
      if (next == rules.end()) return BadRule{std::string(first), kUnmatchedParenthesis};
      rule.append(" ").append(*next);
    }
    if (const char* const reason = ApplyOne(rule, commands)) return BadRule{rule, reason};
  }
  return std::nullopt;
}

const char* User::ApplyOne(std::string_view rule, const CommandTable& commands) {
  if (rule.empty()) return nullptr;
  if (IsWord(rule, "ON") || IsWord(rule, "OFF")) {
    enabled_ = IsWord(rule, "ON");
  } else if (IsWord(rule, "NOPASS") || IsWord(rule, "RESETPASS")) {
    no_password_ = IsWord(rule, "NOPASS");
    password_hashes_.clear();
  } else if (IsWord(rule, "SANITIZE-PAYLOAD") || IsWord(rule, "SKIP-SANITIZE-PAYLOAD")) {
    sanitizes_payloads_ = IsWord(rule, "SANITIZE-PAYLOAD");
  } else if (std::string_view("><#!").find(rule.front()) != std::string_view::npos) {
    return ChangePasswords(rule);
  } else if (IsWord(rule.substr(0, kBind.size()), kBind)) {
    bound_namespace_ = rule.substr(kBind.size());
  } else if (IsWord(rule.substr(0, kBindInHex.size()), kBindInHex)) {
    const std::string digits(rule.substr(kBindInHex.size()));
    if (!IsHex(digits) || digits.size() % 2 != 0) return "Syntax error";
    bound_namespace_ = absl::HexStringToBytes(digits);
  } else if (IsWord(rule, "RESETNAMESPACE")) {
    bound_namespace_.reset();
  } else if (IsWord(rule, "CLEARSELECTORS")) {
    selectors_.resize(1);
  } else if (IsWord(rule, "RESET")) {
    *this = User(name_).InAccountOf(*this);
  } else if (rule.starts_with('(')) {
    Selector& selector = selectors_.emplace_back();
    for (const std::string_view inner : SplitAtSpaces(rule.substr(1, rule.size() - 2))) {
      if (const char* const reason = selector.Apply(inner, commands)) return reason;
    }
  } else {
    return selectors_.front().Apply(rule, commands);
  }
  return nullptr;
}

const char* User::ChangePasswords(std::string_view rule) {
  const bool hashed = rule.front() == '#' || rule.front() == '!';
  const std::string hash = hashed ? std::string(rule.substr(1)) : HashOf(rule.substr(1));
  if (hash.size() != size_t{2} * SHA256_DIGEST_LENGTH || !IsHex(hash)) {
    return "The password hash must be exactly 64 characters and contain only lowercase hexadecimal "
           "characters";
  }
  if (rule.front() == '<' || rule.front() == '!') {
    return std::erase(password_hashes_, hash) > 0
               ? nullptr
               : "The password you are trying to remove from the user does not exist";
  }
  no_password_ = false;
  if (std::find(password_hashes_.begin(), password_hashes_.end(), hash) == password_hashes_.end()) {
    password_hashes_.push_back(hash);
  }
  return nullptr;
}

std::vector<std::string_view> User::flags() const {
  std::vector<std::string_view> flags = {enabled_ ? "on" : "off"};
  if (no_password_) flags.emplace_back("nopass");
  flags.emplace_back(sanitizes_payloads_ ? "sanitize-payload" : "skip-sanitize-payload");
  return flags;
}

std::string User::Describe() const {
  std::string text = fmt::to_string(fmt::join(flags(), " "));
  for (const std::string& hash : password_hashes_) text += " #" + hash;
  if (const std::optional<std::string>& name = bound_namespace_) {
    const bool plain = std::all_of(name->begin(), name->end(), absl::ascii_isgraph);
    text += plain ? " namespace:" + *name : " namespace-hex:" + absl::BytesToHexString(*name);
  }
  text += " " + selectors_.front().Describe();
  for (const Selector& selector : std::span(selectors_).subspan(1))
    text += fmt::format(" ({})", selector.Describe());
  return text;
}

bool User::Accepts(std::string_view password) const {
  const std::string given = HashOf(password);
  return enabled_ && (no_password_ ||
                      std::any_of(password_hashes_.begin(), password_hashes_.end(), [&](const auto& hash) {
                        return CRYPTO_memcmp(hash.data(), given.data(), given.size()) == 0;
                      }));
}

std::optional<Denial> User::Check(const Request& request) const {
  if (bound_namespace_ && request.command->run.reaches_whole_server()) {
    return Denial{Denial::Reason::kCommand, request.command->name};
  }
  std::optional<Denial> furthest;
  for (const Selector& selector : selectors_) {
    const std::optional<Denial> denial = selector.Check(request);
    if (!denial) return std::nullopt;
    if (!furthest ||
        std::tie(denial->reason, denial->argument) > std::tie(furthest->reason, furthest->argument))
      furthest = denial;
  }
  return furthest;
}

bool User::MayUseChannel(std::string_view channel, bool is_pattern) const {
  return std::any_of(selectors_.begin(), selectors_.end(),
                     [&](const Selector& selector) { return selector.MayUseChannel(channel, is_pattern); });
}

}  // namespace cairn
