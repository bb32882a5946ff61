// Plain functions on the text of arguments. Only ASCII letters have a case.
#pragma once

#include <string>
#include <string_view>

#include "absl/strings/ascii.h"

namespace cairn {

inline std::string LowerCase(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}
inline std::string UpperCase(std::string_view text) {
  return absl::AsciiStrToUpper({text.data(), text.size()});
}

// As far as a C string would go, which is all that Redis reads or quotes in some places.
inline std::string_view UpToNul(std::string_view text) { return text.substr(0, text.find('\0')); }

}  // namespace cairn
