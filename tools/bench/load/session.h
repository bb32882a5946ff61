// One connection's conversation, without its socket: writes a batch of requests, then matches the
// replies to them. One thread owns a session, its workload and its tally.
//
// Invariant: at most one batch is unanswered, and its bytes stay in place until its last reply.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/bench/load/histogram.h"
#include "tools/bench/load/reply_scanner.h"
#include "tools/bench/load/workload.h"

namespace cairn::bench {

using Clock = std::chrono::steady_clock;

struct Tally {
  uint64_t commands = 0;  // Replies, those to on-miss commands included.
  uint64_t requests = 0;  // Templates of the mix that were answered in full.
  uint64_t misses = 0;    // Requests that met a null.
  uint64_t nulls = 0;
  uint64_t errors = 0;
  uint64_t pushes = 0;
  std::string last_error;
  Histogram latency_ns;  // From writing a request's batch to reading its last reply.
  Clock::duration elapsed{};
  Clock::duration idle{};  // The part of `elapsed` in which the generator had nothing to do.
};

class Session {
 public:
  // Touches the memory for a batch now, so that its page faults are not timed.
  void Reserve(size_t bytes);

  // The next batch: what the last one's misses call for, then `requests` new requests.
  std::string_view WriteBatch(Workload& workload, uint64_t requests, Clock::time_point now);

  // Throws Failure on malformed replies, or more of them than commands.
  void ReadReplies(std::string_view chunk, Clock::time_point now, Tally& tally);

  bool batch_answered() const { return answered_ == batch_.size(); }

 private:
  struct Request {
    uint64_t key;
    uint32_t replies_left;
    bool fills_miss;
    bool missed;
  };

  void Append(const RequestTemplate& request, uint64_t key, bool fills_miss, Source& source);

  std::vector<char> buffer_;
  size_t written_ = 0;
  std::vector<Request> batch_;
  size_t answered_ = 0;
  std::vector<uint64_t> missed_keys_;
  Clock::time_point written_at_;
  ReplyScanner scanner_;
};

}  // namespace cairn::bench
