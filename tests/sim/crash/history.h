// Every transaction that the server ran, in the order that it ran them, and the judge of a recovery.
//
// The model is a second server that keeps no files and meets no fault. It is given the same commands
// at the same times.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "tests/sim/crash/state.h"
#include "tests/support/response.h"

namespace cairn::test {

struct Operation {
  std::vector<Words> commands;
  unsigned db = 0;
  int64_t unix_millis = 0;
  bool changed = false;
  std::optional<Response> reply;  // To its last command, if the client got that.
  bool synced = false;            // The policy was appendfsync always, from when it ran until any reply.
};

class History {
 public:
  // Returns its place.
  size_t Add(Operation operation) {
    operations_.push_back(std::move(operation));
    return operations_.size() - 1;
  }
  Operation& operator[](size_t place) { return operations_[place]; }
  size_t size() const { return operations_.size(); }
  // The first `count` must survive any fault.
  void MarkDurable(size_t count) { durable_ = std::max(durable_, count); }

  // Checks that every reply was the model's, that `recovered` is the model's state at some point no
  // sooner than the last acknowledged change, and that no reply showed anything past that point.
  // Then forgets what lies past it. With `lost_unsynced`, only synced replies are promises.
  absl::Status Judge(const State& recovered, int64_t now_millis, bool lost_unsynced);

 private:
  absl::Status CheckRepliesPast(size_t point) const;

  std::vector<Operation> operations_;
  size_t durable_ = 0;
};

}  // namespace cairn::test
