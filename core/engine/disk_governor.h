// Keeps the store within its disks and maxdisk, and asks for checkpoints.
//
// Invariant: commands that grow the data are admitted only while there is room for what they log, for
// the next checkpoint, and for some cleaning and deletes. So a full disk can always be emptied again.
// The first worker ticks it, and any thread may ask it.
#pragma once

#include <atomic>
#include <mutex>

#include "core/engine/checkpoint_policy.h"
#include "core/engine/checkpointer.h"
#include "core/engine/job.h"
#include "core/engine/settings.h"

namespace cairn {

class DiskGovernor final : public Job {
 public:
  enum class Room : uint8_t { kEnough, kSoon, kNone };

  DiskGovernor(Store& store, persistence::Storage& storage, Checkpointer& checkpointer)
      : store_(store), storage_(storage), checkpointer_(checkpointer) {}

  void Configure(const EngineSettings& settings);
  // The bytes of log that recovery read after the checkpoint.
  void Start(uint64_t recovered_log_bytes);

  // For commands that will log about this much.
  Room RoomFor(uint64_t bytes) {
    return written() + bytes <= write_limit_.load(std::memory_order_relaxed) ? Room::kEnough
                                                                             : Reconsider(bytes);
  }

  void Tick(Workplace& place) override;
  bool Step(Workplace&) override { return false; }

  // For the cleaner: what it may write, whether every dead byte is wanted back, and its progress.
  int64_t room_for_cleaning() const { return room_for_cleaning_; }
  bool is_tight() const { return tight_; }
  bool is_idle() const { return idle_; }
  void NotePlan(uint64_t after_checkpoint, bool cleans) {
    cleaning_ = cleans;
    planned_after_ = after_checkpoint;
  }
  // Two checkpoints with their values inline would crowd the disk.
  bool index_is_too_large() const { return index_too_large_; }

  // Not even for moving values out of memory.
  bool is_out_of_room() const { return room_for_cleaning_ <= 0; }
  // Under an evicting policy with maxdisk: as of the last tick, and now.
  bool cache_is_too_large() const { return cache_too_large_; }
  bool CacheStillTooLarge() const;

 private:
  uint64_t written() const { return storage_.log().written_bytes(); }
  Room Reconsider(uint64_t bytes);
  SinceCheckpoint Since(const CheckpointStats& last) const;
  void Measure();

  Store& store_;
  persistence::Storage& storage_;
  Checkpointer& checkpointer_;

  std::mutex mutex_;
  EngineSettings settings_;
  uint64_t recovered_log_bytes_ = 0;
  uint64_t written_at_tick_ = 0;
  unsigned quiet_ticks_ = 0;
  unsigned stalled_ticks_ = 0;

  alignas(64) std::atomic<uint64_t> write_limit_ = 0;
  std::atomic<int64_t> room_for_cleaning_ = INT64_MAX;
  std::atomic<int64_t> cache_limit_ = INT64_MAX;
  std::atomic<uint64_t> planned_after_ = 0;
  std::atomic<bool> tight_ = false;
  std::atomic<bool> idle_ = false;
  std::atomic<bool> cleaning_ = false;
  std::atomic<bool> index_too_large_ = false;
  std::atomic<bool> cache_too_large_ = false;
};

}  // namespace cairn
