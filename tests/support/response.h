// The client's side of RESP: encoding a request and decoding a reply.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::test {

using Words = std::vector<std::string>;

inline void AddWords(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }
template <typename Word>
void AddWords(Words& words, const Word& word) {
  words.push_back(fmt::format("{}", word));
}
// Each part is a string, a number or more Words.
template <typename... Parts>
Words WordsOf(const Parts&... parts) {
  Words words;
  (AddWords(words, parts), ...);
  return words;
}

std::string EncodeRequest(const Words& words);

struct Response {
  // Takes a whole reply from the front of `bytes`, if there is one.
  static std::optional<Response> Take(std::string_view& bytes);

  bool is_error() const { return type == '-'; }
  int64_t integer() const { return std::stoll(text); }
  // +OK, -ERR x, :1, "text", nil, [a b], {key value}, ~[a b] or >[a b].
  std::string ToString() const;
  bool operator==(const Response&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Response& response);

  char type = 0;  // RESP's type byte. Every null is '_', and 0 is a reply that never came.
  std::string text;
  std::vector<Response> items;  // A map's keys and values take turns.
};

}  // namespace cairn::test
