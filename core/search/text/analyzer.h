// Turns text into terms: it is split at Unicode's word boundaries, and each word is normalised,
// case-folded (NFKC_Casefold) and stemmed. Any thread may call it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn::search {

inline constexpr std::string_view kNoLanguage = "none";

// One of Snowball's, in lower case, or kNoLanguage for no stemming.
bool IsLanguage(std::string_view name);

// In order, with repeats. Bytes that are not UTF-8 part words.
std::vector<std::string> TermsOf(std::string_view text, std::string_view language);

}  // namespace cairn::search
