// Snapshots of a store that keeps no files, one after another. The walk goes only as fast as they are read.
// Any worker may step it, and any thread may ask for one.
#pragma once

#include <deque>
#include <mutex>

#include "core/engine/snapshot.h"

namespace cairn {

class MemorySnapshots final : public Job {
 public:
  // `wake` has a worker step it soon.
  MemorySnapshots(Store& store, const io::Clock& clock, std::function<void()> wake);

  std::shared_ptr<Snapshot> Take(Snapshot::OnReady on_ready);
  bool Step(Workplace& place) override;

 private:
  class Queue;

  Store& store_;
  const io::Clock& clock_;
  const std::function<void()> wake_;
  std::mutex mutex_;
  std::deque<std::weak_ptr<Queue>> wanted_;
  bool walking_ = false;
  std::weak_ptr<Queue> current_;  // It changes only while every partition is locked.
  ImageWalk walk_;
};

}  // namespace cairn
