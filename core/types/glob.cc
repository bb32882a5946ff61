#include "core/types/glob.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"

namespace cairn {
namespace {

char Fold(char byte, LetterCase letters) {
  return letters == LetterCase::kIgnored ? absl::ascii_tolower(byte) : byte;
}

char TakeByte(std::string_view& pattern) {
  const char byte = pattern.front();
  pattern.remove_prefix(1);
  return byte;
}

bool TakeIf(std::string_view& pattern, char byte) {
  if (!pattern.starts_with(byte)) return false;
  pattern.remove_prefix(1);
  return true;
}

bool StartsWithEscape(std::string_view pattern) { return pattern.size() >= 2 && pattern.front() == '\\'; }

char TakeLiteral(std::string_view& pattern) {
  if (StartsWithEscape(pattern)) pattern.remove_prefix(1);
  return TakeByte(pattern);
}

// Takes a class after its '['. One that is not closed runs to the end of the pattern.
bool TakeClass(std::string_view& pattern, char byte, LetterCase letters) {
  const bool negated = TakeIf(pattern, '^');
  bool found = false;
  while (!pattern.empty() && !TakeIf(pattern, ']')) {
    if (!StartsWithEscape(pattern) && pattern.size() >= 3 && pattern[1] == '-') {
      const auto [low, high] = std::minmax(pattern[0], pattern[2]);
      found |= byte >= Fold(low, letters) && byte <= Fold(high, letters);
      pattern.remove_prefix(3);
    } else {
      found |= byte == Fold(TakeLiteral(pattern), letters);
    }
  }
  return found != negated;
}

// Takes the part of the pattern that stands for one byte, and returns whether this byte fits it.
bool TakeOne(std::string_view& pattern, char byte, LetterCase letters) {
  if (TakeIf(pattern, '?')) return true;
  if (TakeIf(pattern, '[')) return TakeClass(pattern, Fold(byte, letters), letters);
  return Fold(TakeLiteral(pattern), letters) == Fold(byte, letters);
}

}  // namespace

bool GlobMatches(std::string_view pattern, std::string_view text, LetterCase letters) {
  // As in Redis, a run of stars does not match the empty text.
  if (text.empty()) return pattern.empty() || pattern == "*";
  // Only the last star ever needs to take more: whatever an earlier one could take, it can too.
  std::optional<std::string_view> after_star;
  size_t star_end = 0;
  for (size_t at = 0; at < text.size();) {
    if (TakeIf(pattern, '*')) {
      if (pattern.empty()) return true;
      after_star = pattern;
      star_end = at;
    } else if (!pattern.empty() && TakeOne(pattern, text[at], letters)) {
      ++at;
    } else if (after_star) {
      pattern = *after_star;
      at = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

std::string GlobPrefix(std::string_view pattern) {
  std::string prefix;
  while (!pattern.empty() && pattern[0] != '*' && pattern[0] != '?' && pattern[0] != '[') {
    prefix += TakeLiteral(pattern);
  }
  return prefix;
}

}  // namespace cairn
