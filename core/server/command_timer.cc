#include "core/server/command_timer.h"

#include <algorithm>
#include <utility>

#include "core/server/scratch.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

constexpr size_t kMostSharedArguments = 32;

}  // namespace

int64_t CommandTimer::Now() const { return worker_.clock().Wall().count(); }

int64_t CommandTimer::Lap() {
  const int64_t now = Now();
  transaction_.SetTime(now / 1000);
  return now - std::min(now, std::exchange(last_reading_, now));
}

void CommandTimer::BeginBatch(const Request* first, size_t request_bytes) {
  untimed_ = first;
  const bool all_alone =
      worker_.config().times_every_command() || request_bytes > Scratch::kBatch * kLargeBytes;
  most_shared_arguments_ = all_alone ? 0 : kMostSharedArguments;
}

void CommandTimer::Share(const Request* end) {
  if (untimed_ >= end) return;
  const uint64_t nanos_each = Lap() * 1000 / (end - untimed_);
  while (untimed_ != end) {
    const Request* const first = untimed_;
    while (untimed_ != end && untimed_->command == first->command) ++untimed_;
    Record(*first->command, nanos_each, untimed_ - first);
  }
}

void CommandTimer::Single(Session& session, const Request* request) {
  const int64_t micros = Lap();
  // A large reply is seen only afterwards. It dwarfs the brief commands before it.
  for (; untimed_ < request; ++untimed_) Record(*untimed_->command, 0, 1);
  if (untimed_ == request && request->valid) RecordAlone(session, *request, micros);
  untimed_ = request + 1;
}

void CommandTimer::Skip(const Request& request) {
  Share(&request);
  untimed_ = &request + 1;
}

void CommandTimer::EndNested(Session& session, const Request& request, int64_t began) {
  RecordAlone(session, request, std::max<int64_t>(Now() - began, 0));
}

void CommandTimer::RecordAlone(Session& session, const Request& request, int64_t micros) {
  Record(*request.command, micros * 1000, 1);
  if (micros < worker_.config().slow_micros()) return;
  for (Feature* feature : worker_.server().features()) feature->NoteSlow(session, request, micros);
}

void CommandTimer::Record(const CommandInfo& command, uint64_t nanos_each, uint64_t calls) {
  CommandStats& stats = worker_.stats().commands[command.id];
  stats.nanos.Add(nanos_each * calls);
  if (worker_.config().tracks_latency) stats.latencies.Add(nanos_each, calls);
}

}  // namespace cairn
