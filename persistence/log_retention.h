// How much of the log before the latest checkpoint is kept, for backups and for replicas that return.
//
// Invariant: it never stands in the way of writes. When the disk is short of room, none is kept.
// Any thread may call the setters; FirstToKeep() belongs to the blob thread.
#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include "persistence/manifest.h"

namespace cairn::persistence {

class LogRetention {
 public:
  explicit LogRetention(const Checkpoint& opened);

  void set_seconds(int64_t seconds) { seconds_ = seconds; }
  void set_short_of_room(bool is_short) { short_of_room_ = is_short; }
  // For the next day, keeps as much as a replica would rather replay than be sent all the data.
  void NoteReplication(int64_t unix_millis) { for_replicas_until_ = unix_millis + kMillisKeptForReplicas; }
  // Goes on keeping what the last run kept, until its replicas have had time to return.
  void NoteStart(int64_t unix_millis) {
    if (was_kept_ && seconds_ == 0) for_replicas_until_ = unix_millis + kMillisKeptAfterStart;
  }
  uint64_t kept_bytes() const { return kept_bytes_; }

  // The number of the first log segment to keep beside a new checkpoint. `log` is all of it, in order.
  uint64_t FirstToKeep(const Checkpoint& checkpoint, uint64_t live_bytes, const std::vector<SegmentPtr>& log);

 private:
  // Every group after that time starts in that segment or later.
  struct Milestone {
    int64_t unix_millis;
    uint64_t segment;
  };

  static constexpr int64_t kMillisKeptForReplicas = int64_t{24} * 3600 * 1000;
  static constexpr int64_t kMillisKeptAfterStart = int64_t{3600} * 1000;

  const bool was_kept_;
  std::atomic<int64_t> seconds_ = 0;
  std::atomic<bool> short_of_room_ = false;
  std::atomic<int64_t> for_replicas_until_ = 0;
  std::atomic<uint64_t> kept_bytes_ = 0;
  std::deque<Milestone> milestones_;
};

}  // namespace cairn::persistence
