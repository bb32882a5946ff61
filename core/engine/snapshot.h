// The whole store at one instant, to be read while writes go on: for an export, a backup or a replica.
//
// With files it is a new checkpoint, whose segments it pins. Without, the workers gather it as it is read.
// One thread reads it, which is not a worker's, because reading blocks.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/engine/checkpointer.h"
#include "core/store/page_reader.h"

namespace cairn {

// A checkpoint's records for some whole keys. Their addresses are in `pages` or else on the disk.
struct SnapshotChunk {
  static SnapshotChunk Of(ImageBatch batch);

  io::ByteBuffer records;
  FetchedPages pages;
};

class Snapshot {
 public:
  // Called from any thread.
  using OnReady = std::function<void()>;

  virtual ~Snapshot() = default;

  // Nothing at the end. After kUnavailable, ask again once `on_ready` has been called.
  virtual absl::StatusOr<std::optional<SnapshotChunk>> Next() = 0;
  // Once Next() has given a chunk: the last group that it includes, when that was, and how many chunks
  // there are if that is known.
  virtual const persistence::Checkpoint& cut() const = 0;
};

std::shared_ptr<Snapshot> TakeCheckpointSnapshot(Checkpointer& checkpointer, persistence::Storage& storage,
                                                 Snapshot::OnReady on_ready);

// Of a store that nothing else uses for as long as this lasts.
std::shared_ptr<Snapshot> WalkQuietStore(Store& store);

}  // namespace cairn
