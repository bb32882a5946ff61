// Gathers the exact state at one cut, in short steps and with no fork.
//
// Every entry that has not changed since the cut is saved as the walk comes to it, and a change to one
// that it has not reached saves it first. A store has one of these, and one thread steps it at a time.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/engine/job.h"
#include "core/store/image.h"

namespace cairn {

class ImageWalk final : private ImageSink {
 public:
  // `take` gets the images, on any worker and under some lock.
  ImageWalk(Store& store, std::function<void(ImageBatch)> take)
      : store_(store), take_(std::move(take)), images_(store.workers()) {}

  // Takes every lock, for Begin(). If it cannot, `again` says whether to try again at once.
  bool TryLockAll(Workplace& place, bool& again);
  // With every lock held. `cut` is the latest version, and `position` is the log's. Returns what it will
  // save.
  Usage Begin(Version cut, const persistence::LogPoint& position);
  void Abandon();

  bool done() const { return to_walk_.empty(); }
  // Returns false if it could not get a lock.
  bool Step(Workplace& place);
  // Once it is done: hands over the last images.
  void Finish();

 private:
  struct alignas(64) WorkerImages {
    ImageBatch batch;
  };

  void SaveImage(size_t worker, KeyspaceId keyspace, const Entry& entry) override;

  Store& store_;
  const std::function<void(ImageBatch)> take_;
  unsigned failed_cuts_ = 0;
  Version cut_ = 0;
  std::vector<std::shared_ptr<Keyspace>> to_walk_;
  std::vector<WorkerImages> images_;
};

}  // namespace cairn
