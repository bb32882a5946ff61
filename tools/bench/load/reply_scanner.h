// Finds where RESP2 and RESP3 replies end, without building them. One thread owns each scanner.
//
// Invariant: the replies found do not depend on how the stream is cut into chunks, and nothing is
// kept between chunks but counters and one unfinished header line.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace cairn::bench {

// What one reply held, at any depth: an error inside EXEC's array counts, as does a null in MGET's.
struct Reply {
  uint32_t errors = 0;
  uint32_t nulls = 0;
};

class ReplyScanner {
 public:
  // Calls on_reply(Reply) for each reply that ends in `chunk`. Pushes and attributes are not replies.
  // Throws Failure on bytes that are not RESP.
  template <typename OnReply>
  void Scan(std::string_view chunk, OnReply on_reply) {
    const char* at = chunk.data();
    const char* const end = at + chunk.size();
    while (at != end) {
      if (payload_left_ == 0) {
        const char* newline = at;
        while (newline != end && *newline != '\n') ++newline;
        if (newline == end) return KeepPartialLine({at, end});
        if (partial_line_.empty()) [[likely]] {
          ReadHeader({at, newline});
        } else {
          FinishPartialLine({at, newline});
        }
        at = newline + 1;
      }
      const uint64_t skipped = std::min<uint64_t>(payload_left_, end - at);
      at += skipped;
      payload_left_ -= skipped;
      if (payload_left_ == 0 && values_left_ == 0) {
        if (in_push_) {
          ++pushes_;
        } else {
          on_reply(reply_);
        }
        reply_ = {};
        values_left_ = 1;
        in_push_ = false;
      }
    }
  }

  // How many pushes have ended since the last call.
  uint64_t TakePushes() { return std::exchange(pushes_, 0); }
  // The text of the latest error.
  const std::string& last_error() const { return last_error_; }

 private:
  // `line` lacks its final LF.
  void ReadHeader(std::string_view line) {
    if (line.size() < 2 || line.back() != '\r') Reject(line);
    const std::string_view body(line.data() + 1, line.size() - 2);
    --values_left_;
    if (line[0] == '+' || line[0] == ':') return;
    if (line[0] == '$' && line[1] != '-') {
      payload_left_ = Length(body) + 2;
      return;
    }
    ReadRarerHeader(line[0], body);
  }

  static uint64_t Length(std::string_view digits) {
    if (digits.empty() || digits.size() > 12) Reject(digits);
    uint64_t length = 0;
    for (const char digit : digits) {
      if (digit < '0' || digit > '9') Reject(digits);
      length = length * 10 + (digit - '0');
    }
    return length;
  }

  void ReadRarerHeader(char type, std::string_view body);
  void KeepPartialLine(std::string_view part);
  void FinishPartialLine(std::string_view rest);
  [[noreturn]] static void Reject(std::string_view text);

  uint64_t values_left_ = 1;   // Nesting needs no stack: an aggregate adds its elements here.
  uint64_t payload_left_ = 0;  // Bytes of a bulk string still to skip, CRLF included.
  uint64_t pushes_ = 0;
  Reply reply_;
  bool in_push_ = false;
  std::string partial_line_;
  std::string last_error_;
};

}  // namespace cairn::bench
