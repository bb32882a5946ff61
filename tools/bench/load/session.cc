#include "tools/bench/load/session.h"

#include "tools/bench/load/failure.h"

namespace cairn::bench {
namespace {

constexpr size_t kLargestBatch = 1 << 30;

}  // namespace

void Session::Reserve(size_t bytes) {
  if (bytes <= buffer_.size()) [[likely]]
    return;
  if (bytes > kLargestBatch) throw Failure("one pipeline may hold at most 1 GB");
  buffer_.resize(bytes);
}

std::string_view Session::WriteBatch(Workload& workload, uint64_t requests, Clock::time_point now) {
  written_ = 0;
  batch_.clear();
  answered_ = 0;
  written_at_ = now;

  Source& source = workload.source();
  if (workload.on_miss()) {
    for (const uint64_t key : missed_keys_) Append(*workload.on_miss(), key, /*fills_miss=*/true, source);
  }
  missed_keys_.clear();
  for (uint64_t i = 0; i < requests; ++i) {
    const RequestTemplate& request = workload.NextTemplate();
    Append(request, source.NextKey(), /*fills_miss=*/false, source);
  }
  return {buffer_.data(), written_};
}

void Session::Append(const RequestTemplate& request, uint64_t key, bool fills_miss, Source& source) {
  const size_t end = written_ + request.size();
  Reserve(end);
  request.Write(key, source, buffer_.data() + written_);
  written_ = end;
  batch_.push_back(
      {.key = key, .replies_left = request.commands(), .fills_miss = fills_miss, .missed = false});
}

void Session::ReadReplies(std::string_view chunk, Clock::time_point now, Tally& tally) {
  const uint64_t requests_before = tally.requests;
  scanner_.Scan(chunk, [&](Reply reply) {
    if (batch_answered()) throw Failure("the server sent more replies than it got commands");
    Request& request = batch_[answered_];
    ++tally.commands;
    if (reply.errors != 0) [[unlikely]] {
      tally.errors += reply.errors;
      tally.last_error = scanner_.last_error();
    }
    tally.nulls += reply.nulls;
    request.missed |= reply.nulls != 0;
    if (--request.replies_left != 0) return;

    ++answered_;
    if (request.fills_miss) return;
    ++tally.requests;
    if (request.missed) {
      ++tally.misses;
      missed_keys_.push_back(request.key);
    }
  });
  tally.pushes += scanner_.TakePushes();
  tally.latency_ns.Add(std::chrono::nanoseconds(now - written_at_).count(), tally.requests - requests_before);
}

}  // namespace cairn::bench
