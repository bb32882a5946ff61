#include "resp/text.h"

#include <fmt/core.h>

namespace cairn::resp {
namespace {

constexpr std::string_view kSpaces = " \t\n\v\f\r";
constexpr std::string_view kWordEnds = " \t\n\r";
constexpr std::string_view kEscapeLetters = "nrtba";
constexpr std::string_view kEscapedBytes = "\n\r\t\b\a";

// Takes what follows a backslash inside double quotes.
char TakeEscape(std::string_view& rest) {
  uint8_t byte = 0;
  if (rest.size() >= 3 && rest[0] == 'x' &&
      std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr == &rest[1] + 2) {
    rest.remove_prefix(3);
    return static_cast<char>(byte);
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  const size_t known = kEscapeLetters.find(letter);
  return known == std::string_view::npos ? letter : kEscapedBytes[known];
}

// Takes the rest of a quoted part, which must end its word.
bool TakeQuoted(std::string_view& rest, char quote, std::string& word) {
  while (!rest.empty()) {
    const char byte = rest.front();
    rest.remove_prefix(1);
    if (byte == quote) return rest.empty() || kSpaces.find(rest.front()) != std::string_view::npos;
    const bool escapes = byte == '\\' && !rest.empty() && (quote == '"' || rest.front() == '\'');
    word += escapes ? TakeEscape(rest) : byte;
  }
  return false;
}

}  // namespace

std::optional<std::vector<std::string>> SplitWords(std::string_view line) {
  std::vector<std::string> words;
  for (size_t start = 0; (start = line.find_first_not_of(kSpaces)) != std::string_view::npos;) {
    line.remove_prefix(start);
    std::string& word = words.emplace_back();
    while (!line.empty() && kWordEnds.find(line.front()) == std::string_view::npos) {
      const char byte = line.front();
      line.remove_prefix(1);
      if (byte == '"' || byte == '\'') {
        if (!TakeQuoted(line, byte, word)) return std::nullopt;
        break;
      }
      word += byte;
    }
  }
  return words;
}

std::string Quote(std::string_view bytes) {
  std::string quoted = "\"";
  for (const char byte : bytes) {
    if (const size_t known = kEscapedBytes.find(byte); known != std::string_view::npos) {
      quoted += {'\\', kEscapeLetters[known]};
    } else if (byte == '"' || byte == '\\') {
      quoted += {'\\', byte};
    } else if (byte >= ' ' && byte <= '~') {
      quoted += byte;
    } else {
      quoted += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
    }
  }
  return quoted + '"';
}

}  // namespace cairn::resp
