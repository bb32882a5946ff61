// Times a dispatcher's commands, and keeps its transaction's time current. Only its worker uses it.
//
// A brief command is not worth a reading of the clock, so a run of them shares the time that it took
// as a whole, parsing included. Any other is timed alone.
#pragma once

#include <cstdint>
#include <optional>

#include "core/server/request.h"

namespace cairn {

class Session;
class Worker;

class CommandTimer {
 public:
  // Of one reply, or of each request in a batch on average.
  static constexpr size_t kLargeBytes = 16 << 10;

  CommandTimer(Worker& worker, Transaction& transaction) : worker_(worker), transaction_(transaction) {}

  // Before work begins.
  void Start() { Lap(); }
  void BeginBatch(const Request* first, size_t request_bytes);

  bool TimesAlone(const Request& request) const {
    return !request.valid || !request.command->brief || request.argv.size() > most_shared_arguments_;
  }
  // The untimed requests before `end` share the time since the last reading.
  void Share(const Request* end);
  // `request` gets all of that time.
  void Single(Session& session, const Request* request);
  // A request of the batch was refused or queued, and gets none.
  void Skip(const Request& request);

  // Inside EXEC or a script the transaction's time stands still, and a brief command is not timed.
  std::optional<int64_t> BeginNested(const Request& request) const {
    return TimesAlone(request) ? std::optional(Now()) : std::nullopt;
  }
  void EndNested(Session& session, const Request& request, int64_t began);
  // For a command that was timed elsewhere.
  void RecordAlone(Session& session, const Request& request, int64_t micros);

 private:
  // Both in microseconds.
  int64_t Now() const;
  int64_t Lap();
  void Record(const CommandInfo& command, uint64_t nanos_each, uint64_t calls);

  Worker& worker_;
  Transaction& transaction_;
  int64_t last_reading_ = 0;
  const Request* untimed_ = nullptr;
  size_t most_shared_arguments_ = 0;
};

}  // namespace cairn
