#include "tests/support/response.h"

namespace cairn::test {

std::string EncodeRequest(const Words& words) {
  std::string bytes = "*" + std::to_string(words.size()) + "\r\n";
  for (const std::string& word : words) {
    bytes.append("$").append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
  }
  return bytes;
}

std::optional<Response> Response::Take(std::string_view& bytes) {
  const size_t line_end = bytes.find("\r\n");
  if (line_end == std::string_view::npos) return std::nullopt;
  Response response{.type = bytes[0], .text = std::string(bytes.substr(1, line_end - 1))};
  std::string_view rest = bytes.substr(line_end + 2);
  if (std::string_view("$=*%~>").find(response.type) != std::string_view::npos) {
    const int64_t count = response.integer();
    response.text.clear();
    if (count < 0) {
      response.type = '_';
    } else if (response.type == '$' || response.type == '=') {
      if (rest.size() < static_cast<size_t>(count) + 2) return std::nullopt;
      response.text = rest.substr(0, count);
      rest.remove_prefix(count + 2);
    } else {
      for (int64_t left = response.type == '%' ? 2 * count : count; left > 0; --left) {
        std::optional<Response> item = Take(rest);
        if (!item) return std::nullopt;
        response.items.push_back(*std::move(item));
      }
    }
  }
  bytes = rest;
  return response;
}

std::string Response::ToString() const {
  std::string list;
  for (const Response& item : items) list += (list.empty() ? "" : " ") + item.ToString();
  switch (type) {
    case 0: return "no reply";
    case '_': return "nil";
    case '$': return '"' + text + '"';
    case '*': return '[' + list + ']';
    case '%': return '{' + list + '}';
    case '~':
    case '>': return type + ('[' + list + ']');
    default: return type + text;
  }
}

std::ostream& operator<<(std::ostream& out, const Response& response) {
  constexpr size_t kShownBytes = 400;
  const std::string text = response.ToString();
  return out << text.substr(0, kShownBytes) << (text.size() > kShownBytes ? "..." : "");
}

}  // namespace cairn::test
