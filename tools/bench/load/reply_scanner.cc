#include "tools/bench/load/reply_scanner.h"

#include <absl/strings/escaping.h>

#include "tools/bench/load/failure.h"

namespace cairn::bench {
namespace {

constexpr size_t kLongestLine = 1 << 20;

}  // namespace

void ReplyScanner::ReadRarerHeader(char type, std::string_view body) {
  if (type == '_' || (body == "-1" && (type == '$' || type == '*'))) {
    ++reply_.nulls;
    return;
  }
  switch (type) {
    case ',':
    case '#':
    case '(': break;
    case '-':
      ++reply_.errors;
      last_error_ = body;
      break;
    case '!':
      ++reply_.errors;
      last_error_ = "a bulk error";
      [[fallthrough]];
    case '$':
    case '=': payload_left_ = Length(body) + 2; break;
    case '>': in_push_ = true; [[fallthrough]];
    case '*':
    case '~': values_left_ += Length(body); break;
    case '%': values_left_ += 2 * Length(body); break;
    case '|': values_left_ += 2 * Length(body) + 1; break;  // The value that it describes follows.
    default: Reject(std::string(1, type).append(body));
  }
}

void ReplyScanner::KeepPartialLine(std::string_view part) {
  partial_line_.append(part);
  if (partial_line_.size() > kLongestLine) Reject(partial_line_);
}

void ReplyScanner::FinishPartialLine(std::string_view rest) {
  ReadHeader(partial_line_.append(rest));
  partial_line_.clear();
}

void ReplyScanner::Reject(std::string_view text) {
  if (text == "?") throw Failure("streamed RESP3 replies are not supported");
  throw Failure("malformed reply near \"" + absl::CHexEscape(std::string(text.substr(0, 40))) + "\"");
}

}  // namespace cairn::bench
