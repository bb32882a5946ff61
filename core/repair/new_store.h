// A store that a tool fills. It has no worker, so its log is written by flushing. One thread uses it.
//
// Invariant: from its first key on, no server opens it before Close() has succeeded.
#pragma once

#include <memory>
#include <string>

#include "core/engine/engine.h"

namespace cairn {

class NewStore final : private EngineListener {
 public:
  NewStore(const persistence::Environment& environment, std::string directory, uint64_t max_memory)
      : environment_(environment), directory_(std::move(directory)), max_memory_(max_memory) {}

  absl::Status CheckEmpty() const;
  // Creates it at the first call. Nothing expires in the transaction.
  absl::StatusOr<Transaction*> Open();
  absl::Status Commit();
  // Its next versions will be above that one.
  absl::Status Close(Version least_version = 0);

 private:
  void OnLogProgress() override {}
  void OnJobReady() override {}
  void OnDiskFailure(const absl::Status&) override {}  // Flush() and Close() return it.

  const persistence::Environment& environment_;
  const std::string directory_;
  const uint64_t max_memory_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Transaction> transaction_;
};

}  // namespace cairn
