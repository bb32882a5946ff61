#include "resp/request_parser.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "resp/text.h"

namespace cairn::resp {
namespace {

using Outcome = RequestParser::Outcome;

constexpr size_t kSmallestBulk = sizeof("$0\r\n\r\n") - 1;
constexpr int64_t kMaxUnauthenticatedArguments = 10;
constexpr int64_t kMaxUnauthenticatedBulk = 16 << 10;

// Nearly every length has one or two digits; this takes those, and leaves the rest to ReadLength().
[[gnu::always_inline]] inline bool ReadShortLength(std::string_view input, size_t& at, char marker,
                                                   int64_t& length) {
  if (input.size() - at < 5 || input[at] != marker) return false;
  const unsigned first = input[at + 1] - '0';
  const unsigned second = input[at + 2] - '0';
  if (first > 9) return false;
  if (input[at + 2] == '\r') {
    length = first;
    at += 4;
    return true;
  }
  if (first == 0 || second > 9 || input[at + 3] != '\r') return false;
  length = first * 10 + second;
  at += 5;
  return true;
}

}  // namespace

[[gnu::always_inline]] inline Outcome RequestParser::ScanBulks(std::string_view input,
                                                               const RequestLimits& limits,
                                                               std::string_view* out) {
  size_t at = scanned_;
  for (int64_t left = left_; left > 0; --left) {
    size_t body = at;
    int64_t length = 0;
    Outcome outcome = Outcome::kRequest;
    if (!ReadShortLength(input, body, '$', length)) [[unlikely]] {
      size_t long_body = at;
      int64_t long_length = 0;
      outcome = ReadLength(input, long_body, '$', long_length);
      if (outcome == Outcome::kMalformed) return outcome;
      if (long_length < 0 || long_length > limits.max_bulk) return Fail("invalid bulk length");
      if (!limits.authenticated && long_length > kMaxUnauthenticatedBulk)
        return Fail("unauthenticated bulk length");
      body = long_body;
      length = long_length;
    }
    if (outcome == Outcome::kIncomplete || input.size() - body < static_cast<size_t>(length) + 2)
        [[unlikely]] {
      scanned_ = at;
      left_ = left;
      least_size_ = body + length + 2;
      return Outcome::kIncomplete;
    }
    if (out != nullptr) *out++ = {&input[body], static_cast<size_t>(length)};
    at = body + length + 2;
  }
  scanned_ = at;
  left_ = 0;
  return Outcome::kRequest;
}

[[gnu::always_inline]] inline Outcome RequestParser::ParseArray(std::string_view& input,
                                                                const RequestLimits& limits,
                                                                ArgumentList& arguments) {
  if (left_ > 0) [[unlikely]] {
    if (const Outcome outcome = ScanBulks(input, limits, nullptr); outcome != Outcome::kRequest)
      return outcome;
  }
  size_t at = 0;
  int64_t count = 0;
  if (!ReadShortLength(input, at, '*', count)) [[unlikely]] {
    size_t long_at = 0;
    int64_t long_count = 0;
    if (const Outcome outcome = ReadLength(input, long_at, '*', long_count); outcome != Outcome::kRequest) {
      return outcome;
    }
    if (long_count > std::numeric_limits<int32_t>::max()) return Fail("invalid multibulk length");
    at = long_at;
    count = std::max<int64_t>(long_count, 0);
  }
  if (count > kMaxUnauthenticatedArguments && !limits.authenticated)
    return Fail("unauthenticated multibulk length");

  scanned_ = at;
  left_ = count;
  std::string_view* const out = arguments.Reserve(std::min<size_t>(count, input.size() / kSmallestBulk) + 1);
  const Outcome outcome = ScanBulks(input, limits, out);
  if (outcome != Outcome::kRequest) return outcome;
  arguments.size_ += count;
  input.remove_prefix(std::exchange(scanned_, 0));
  return outcome;
}

Outcome RequestParser::Parse(std::string_view& input, const RequestLimits& limits, ArgumentList& arguments) {
  if (input.empty()) return Outcome::kIncomplete;
  return input.front() == '*' ? ParseArray(input, limits, arguments) : ParseInline(input, arguments);
}

Outcome RequestParser::ReadLength(std::string_view input, size_t& at, char marker, int64_t& length) {
  const bool bulk = marker == '$';
  const size_t end = input.find('\r', at);
  if (end == std::string_view::npos && input.size() - at > RequestLimits::kMaxLine) {
    return Fail(bulk ? "too big bulk count string" : "too big mbulk count string");
  }
  if (end == std::string_view::npos || end + 1 == input.size()) return Outcome::kIncomplete;
  if (input[at] != marker) return Fail(std::string("expected '$', got '") + input[at] + "'");
  const std::optional<int64_t> parsed = ParseInteger(input.substr(at + 1, end - at - 1));
  if (!parsed) return Fail(bulk ? "invalid bulk length" : "invalid multibulk length");
  length = *parsed;
  at = end + 2;
  return Outcome::kRequest;
}

[[gnu::noinline]] Outcome RequestParser::ParseInline(std::string_view& input, ArgumentList& arguments) {
  const size_t end = input.find('\n', scanned_);
  if (std::min(end, input.size()) > RequestLimits::kMaxLine) return Fail("too big inline request");
  if (end == std::string_view::npos) {
    scanned_ = input.size();
    return Outcome::kIncomplete;
  }
  scanned_ = 0;
  std::optional<std::vector<std::string>> words = SplitWords(input.substr(0, end));
  if (!words) return Fail("unbalanced quotes in request");
  std::string_view* out = arguments.Reserve(words->size() + 1);
  for (std::string& word : *words) *out++ = arguments.unescaped_.emplace_back(std::move(word));
  arguments.size_ += words->size();
  input.remove_prefix(end + 1);
  return Outcome::kRequest;
}

[[gnu::cold]] Outcome RequestParser::Fail(std::string error) {
  error_ = std::move(error);
  Reset();
  return Outcome::kMalformed;
}

}  // namespace cairn::resp
