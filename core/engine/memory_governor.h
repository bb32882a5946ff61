// Keeps the process within maxmemory.
//
// The data's budget is maxmemory less what the process is measured to take besides: buffers, code and
// the allocator's holes. Past it, values are moved to disk or keys are evicted, as the policy says. A
// worker that is about to write does that work first, so writers cannot outrun it. Any worker may call it.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "core/engine/job.h"
#include "core/engine/key_evictor.h"
#include "core/engine/settings.h"
#include "core/engine/spiller.h"

namespace cairn {

class DiskGovernor;

class MemoryGovernor final : public Job {
 public:
  enum class Room : uint8_t { kEnough, kSoon, kNone };

  // `storage` and `disk` are null when there are no files.
  MemoryGovernor(Store& store, persistence::Storage* storage, const DiskGovernor* disk,
                 bool measures_process);

  void Configure(const EngineSettings& settings);
  // Cheap while there is room.
  bool IsOver(size_t worker);
  // Works for at most about a millisecond.
  Room MakeRoom(Workplace& place);

  void Tick(Workplace& place) override;
  bool Step(Workplace& place) override;

  int64_t budget() const { return budget_.load(std::memory_order_relaxed); }
  // Whether enough lies in the allocator's holes to be worth moving things.
  bool fragmented() const { return fragmented_.load(std::memory_order_relaxed); }
  uint64_t spilled() const { return spiller_ ? spiller_->spilled() : 0; }

 private:
  // Spares summing every thread's count for each batch of commands.
  struct alignas(64) Gauge {
    int64_t total = 0;
    int64_t own = 0;        // When `total` was taken.
    bool had_room = false;  // Since this worker last made some.
  };

  // With the mutex held. kEnough if it did some work.
  Room Relieve(Workplace& place);
  void AdjustBudget(bool afresh);

  Store& store_;
  const DiskGovernor* const disk_;
  const bool measures_process_;
  std::vector<Gauge> gauges_;
  std::atomic<int64_t> budget_ = INT64_MAX;
  std::atomic<bool> fragmented_ = false;

  std::mutex mutex_;
  EngineSettings settings_;
  std::optional<Spiller> spiller_;
  int64_t least_bytes_ = 0;  // Since the spiller was last told to try again.
  unsigned ticks_exhausted_ = 0;
  KeyEvictor evictor_;
};

}  // namespace cairn
