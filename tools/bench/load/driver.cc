#include "tools/bench/load/driver.h"

#include <algorithm>

#include "tools/bench/load/failure.h"

namespace cairn::bench {
namespace {

// The server's core may be this one's sibling, and would be slowed by a hot loop.
void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

void Driver::Run(Workload& workload, Limit limit, Results& results) {
  const size_t batch_size = std::min(options_.pipeline, limit.requests) * workload.SmallestRequestSize();
  for (Session& session : sessions_) session.Reserve(batch_size);

  const Clock::time_point start = Clock::now();
  Clock::time_point last_heard = start;
  Clock::time_point load_ended = start;  // A probe may stay blocked for longer.
  Clock::duration idle{};
  requests_left_ = limit.requests;
  size_t busy = 0;
  for (uint32_t socket = 0; socket < sessions_.size(); ++socket) {
    busy += SendBatch(socket, workload, Clock::now());
  }

  while (busy != 0) {
    const std::optional<Ring::Received> received = ring_.Poll();
    if (!received) {
      idle += AwaitWork(last_heard + options_.timeout);
      continue;
    }
    const Clock::time_point now = last_heard = Clock::now();
    if (now - start >= limit.time) requests_left_ = 0;

    Session& session = sessions_[received->socket];
    if (!IsProbe(received->socket)) {
      load_ended = now;
      results.load.idle += std::exchange(idle, {});
    }
    Tally& tally = IsProbe(received->socket) ? results.probe : results.load;
    const bool was_waiting = !session.batch_answered();  // A push may reach a finished connection.
    session.ReadReplies(Decrypted(*received), now, tally);
    if (tally.errors != 0 && !options_.allow_errors) throw Failure("the server replied: " + tally.last_error);
    if (was_waiting && session.batch_answered() && !SendBatch(received->socket, workload, now)) --busy;
  }
  results.load.elapsed += load_ended - start;
  results.probe.elapsed = results.load.elapsed;
  results.probe.idle = results.load.idle;
}

Clock::duration Driver::AwaitWork(Clock::time_point deadline) const {
  const Clock::time_point start = Clock::now();
  Clock::time_point now = start;
  while (!ring_.HasWork()) {
    Pause();
    now = Clock::now();
    if (now > deadline) throw Failure("the server stopped answering");
  }
  return now - start;
}

bool Driver::SendBatch(uint32_t socket, Workload& workload, Clock::time_point now) {
  std::string_view batch;
  if (IsProbe(socket)) {
    if (options_.probe == nullptr) return false;
    batch = sessions_[socket].WriteBatch(*options_.probe, requests_left_ != 0 ? 1 : 0, now);
  } else {
    const uint64_t requests = std::min(options_.pipeline, requests_left_);
    requests_left_ -= requests;
    batch = sessions_[socket].WriteBatch(workload, requests, now);
  }
  if (batch.empty()) return false;
  ring_.Send(socket, Encrypted(socket, batch));
  return true;
}

std::string_view Driver::Encrypted(uint32_t socket, std::string_view batch) {
  if (options_.tls.empty()) return batch;
  io::TlsSession& session = *options_.tls[socket];
  session.outgoing().Truncate(0);
  if (!session.Write(batch)) throw Failure("a TLS session failed");
  return session.outgoing().view();
}

std::string_view Driver::Decrypted(const Ring::Received& received) {
  if (options_.tls.empty()) return received.bytes;
  decrypted_.Truncate(0);
  const absl::Status status = options_.tls[received.socket]->Read(received.bytes, decrypted_);
  if (!status.ok()) throw Failure("TLS: " + std::string(status.message()));
  return decrypted_.view();
}

}  // namespace cairn::bench
