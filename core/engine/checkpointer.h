// Writes the exact state at one group. Workers only gather images; the blob thread compresses and
// writes them.
//
// Any worker may step it, and any thread may ask for a checkpoint.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/engine/image_walk.h"
#include "persistence/storage.h"

namespace cairn {

struct CheckpointStats {
  uint64_t completed = 0;
  int64_t unix_millis = 0;  // Of the last one's cut.
  io::Duration duration{};
  uint64_t record_bytes = 0;  // Before compression.
  uint64_t index_bytes = 0;   // On disk.
  uint64_t page_bytes = 0;    // That it had to write.
  uint64_t live_bytes = 0;    // All that it refers to.
  // At its cut.
  uint64_t log_bytes = 0;
  uint64_t placed_bytes = 0;
  uint64_t dirtied_bytes = 0;
  uint64_t appended_page_bytes = 0;  // With those that it wrote itself.
  Usage usage;
};

class Checkpointer final : public Job {
 public:
  // `wake` has a worker step it soon.
  Checkpointer(Store& store, persistence::Storage& storage, const io::Clock& clock,
               std::function<void()> wake);

  // Returns the value that stats().completed has once a checkpoint covers all earlier changes.
  uint64_t Request();
  // The same, and calls `done` on the blob thread, while that checkpoint is the latest or once it has
  // been given up.
  void Request(std::function<void(const absl::Status&)> done);
  bool busy() const { return requested_ > completed_; }
  uint64_t completed() const { return completed_; }
  // Whether the one in progress waits for the log, or for room on the disk.
  bool awaits_log() const { return phase_ == Phase::kAwaitingLog; }
  bool stalled() const { return stalled_; }
  CheckpointStats stats() const;
  void set_stats(const CheckpointStats& stats);

  void Tick(Workplace& place) override;
  bool Step(Workplace& place) override;

 private:
  enum class Phase : uint8_t { kIdle, kWalking, kAwaitingLog, kCommitting };

  void Hand(ImageBatch batch);
  bool Cut(Workplace& place);
  bool Walk(Workplace& place);
  bool Commit();
  // On the blob thread.
  void Write(ImageBatch& batch);
  void Committed(const absl::Status& status);
  void TellWaiters(const absl::Status& status);

  Store& store_;
  persistence::Storage& storage_;
  const io::Clock& clock_;
  const std::function<void()> wake_;

  std::atomic<uint64_t> requested_ = 0;
  std::atomic<uint64_t> begun_ = 0;
  std::atomic<uint64_t> completed_ = 0;
  std::atomic<Phase> phase_ = Phase::kIdle;
  std::atomic<bool> stalled_ = false;
  std::atomic<size_t> handed_bytes_ = 0;

  std::mutex step_mutex_;
  GroupNumber cut_group_ = 0;
  ImageWalk walk_;

  // The blob thread's, from the cut on.
  persistence::CheckpointDraft draft_;
  CheckpointStats drafted_;
  io::Duration started_{};

  mutable std::mutex stats_mutex_;
  CheckpointStats stats_;
  std::multimap<uint64_t, std::function<void(const absl::Status&)>> waiters_;  // By ticket.
};

}  // namespace cairn
