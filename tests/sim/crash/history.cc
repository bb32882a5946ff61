#include "tests/sim/crash/history.h"

#include <fmt/core.h>
#include <glog/logging.h>

#include <algorithm>
#include <chrono>
#include <sstream>

#include "io/try.h"
#include "tests/support/machine.h"

namespace cairn::test {
namespace {

class Model {
 public:
  Model() {
    machine_.AddFlags({"--save", ""});
    CHECK_EQ(machine_.Start(), absl::OkStatus());
    client_ = &machine_.Connect();
  }

  Server& server() { return machine_.server(); }

  absl::Status Run(const Operation& operation, size_t place) {
    if (!operation.changed && !operation.reply) return absl::OkStatus();
    machine_.clock().SetWall(std::chrono::milliseconds(operation.unix_millis));
    if (std::exchange(db_, operation.db) != operation.db) client_->Send("SELECT", db_);
    PendingReply last;
    for (const Words& command : operation.commands) last = client_->Send(command);
    const Response reply = client_->Await(last);
    if (!operation.reply || *operation.reply == reply) return absl::OkStatus();
    std::ostringstream text;
    text << "operation " << place << ", " << operation.commands[0][0] << ", answered " << *operation.reply
         << " and the model " << reply;
    return absl::InternalError(text.str());
  }

 private:
  Machine machine_{/*seed=*/0};
  TestClient* client_ = nullptr;
  unsigned db_ = 0;
};

}  // namespace

absl::Status History::Judge(const State& recovered, int64_t now_millis, bool lost_unsynced) {
  size_t earliest = durable_;
  bool all_replies_promise = true;
  for (size_t place = durable_; place < size(); ++place) {
    const Operation& operation = operations_[place];
    const bool promises = operation.synced || !lost_unsynced;
    if (promises && operation.changed && operation.reply) earliest = place + 1;
    all_replies_promise &= promises;
  }

  Model model;
  StateReader reader(model.server(), now_millis);
  std::optional<size_t> point;
  std::string difference;
  for (size_t place = 0; place <= size(); ++place) {
    if (place == earliest || (place > earliest && operations_[place - 1].changed)) {
      difference = Difference(recovered, TRY(reader.Read()));
    }
    if (place >= earliest && difference.empty()) point = place;
    if (place < size()) TRY(model.Run(operations_[place], place));
  }
  if (!point) {
    return absl::InternalError(
        fmt::format("the state is none of those after {} to {} operations. Against the last:{}", earliest,
                    size(), difference));
  }
  if (all_replies_promise) TRY(CheckRepliesPast(*point));

  operations_.resize(durable_ = *point);
  for (Operation& operation : operations_) operation.reply.reset();
  return absl::OkStatus();
}

// Those that were answered changed nothing, so each must get the same answer without the lost ones.
absl::Status History::CheckRepliesPast(size_t point) const {
  const auto was_answered = [](const Operation& operation) { return operation.reply.has_value(); };
  if (std::none_of(operations_.begin() + static_cast<ptrdiff_t>(point), operations_.end(), was_answered))
    return absl::OkStatus();
  Model model;
  for (size_t place = 0; place < size(); ++place) {
    if (place >= point && !was_answered(operations_[place])) continue;
    if (const absl::Status status = model.Run(operations_[place], place); !status.ok()) {
      return absl::InternalError(fmt::format("a reply showed what was lost after {} operations: {}", point,
                                             std::string(status.message())));
    }
  }
  return absl::OkStatus();
}

}  // namespace cairn::test
