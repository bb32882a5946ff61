// Splits a connection's bytes into requests: arrays of bulk strings, or inline lines.
//
// It never allocates for a declared length, and it looks at each byte of a request that arrives in
// pieces at most twice. One connection owns a parser.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::resp {

// The arguments of consecutive requests. They point into the input, or into this list.
class ArgumentList {
 public:
  size_t size() const { return size_; }
  std::span<const std::string_view> Slice(size_t first, size_t count) const {
    return {&views_[first], count};
  }

  void Clear() {
    size_ = 0;
    if (views_.size() > kKeptArguments || !unescaped_.empty()) [[unlikely]]
      *this = ArgumentList();
  }

 private:
  friend class RequestParser;
  static constexpr size_t kKeptArguments = 1 << 14;

  // Room for `count` more.
  std::string_view* Reserve(size_t count) {
    if (views_.size() - size_ < count) [[unlikely]]
      views_.resize(2 * size_ + count);
    return &views_[size_];
  }

  std::vector<std::string_view> views_ = std::vector<std::string_view>(256);
  size_t size_ = 0;
  std::deque<std::string> unescaped_;
};

struct RequestLimits {
  static constexpr size_t kMaxLine = 64 << 10;

  int64_t max_bulk = 512 << 20;
  bool authenticated = true;  // Otherwise requests must be small.
};

class RequestParser {
 public:
  enum class Outcome : uint8_t { kRequest, kIncomplete, kMalformed };

  // Parses the request at the start of `input`. A whole one is removed from `input`, and its
  // arguments, of which there may be none, are added to `arguments`. After kIncomplete, the next
  // call must begin with the same bytes.
  Outcome Parse(std::string_view& input, const RequestLimits& limits, ArgumentList& arguments);

  // Forgets an incomplete request, for a caller that goes back to an earlier one.
  void Reset() {
    scanned_ = 0;
    left_ = 0;
  }
  // After kIncomplete: the request has at least this many bytes, if its client is to be believed.
  size_t least_size() const { return left_ > 0 ? least_size_ : 0; }

  // After kMalformed: what follows "Protocol error: " in Redis's reply.
  const std::string& error() const { return error_; }

 private:
  Outcome ParseArray(std::string_view& input, const RequestLimits& limits, ArgumentList& arguments);
  // Steps over `left_` bulk strings from `scanned_`, storing them unless `out` is null.
  Outcome ScanBulks(std::string_view input, const RequestLimits& limits, std::string_view* out);
  Outcome ParseInline(std::string_view& input, ArgumentList& arguments);
  Outcome ReadLength(std::string_view input, size_t& at, char marker, int64_t& length);
  Outcome Fail(std::string error);

  // How far an incomplete request has been checked, and how many bulk strings it still lacks.
  size_t scanned_ = 0;
  int64_t left_ = 0;
  size_t least_size_ = 0;
  std::string error_;
};

}  // namespace cairn::resp
