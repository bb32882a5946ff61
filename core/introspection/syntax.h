// A row's `syntax`, as the tree of arguments that COMMAND DOCS gives.
//
// Tokens are in capitals and values in lower case. `[a]` is optional, `<a | b>` is a choice, and
// `a [a ...]` repeats.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cairn {

struct Argument {
  enum class Kind : uint8_t { kValue, kToken, kChoice, kBlock };

  Kind kind = Kind::kValue;
  std::string name;
  std::string_view token;  // The word itself, or the one that comes before it.
  bool optional = false;
  bool repeats = false;
  bool repeats_token = false;
  std::vector<Argument> parts;
};

// The result points into `syntax`.
std::vector<Argument> ParseSyntax(std::string_view syntax);

}  // namespace cairn
