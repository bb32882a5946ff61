// Redis's glob patterns: *, ?, [abc], [^a-z], and \ to escape.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn {

enum class LetterCase : uint8_t { kExact, kIgnored };

// Takes at most the pattern's length times the text's.
bool GlobMatches(std::string_view pattern, std::string_view text, LetterCase letters = LetterCase::kExact);

// The bytes that every match begins with.
std::string GlobPrefix(std::string_view pattern);

}  // namespace cairn
