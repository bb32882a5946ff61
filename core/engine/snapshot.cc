#include "core/engine/snapshot.h"

#include <mutex>
#include <vector>

namespace cairn {
namespace {

class CheckpointSnapshot final : public Snapshot {
 public:
  explicit CheckpointSnapshot(persistence::Storage& storage) : storage_(storage) {}

  // On the blob thread.
  void Pin(const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    status_ = status;
    if (!status.ok()) return;
    checkpoint_ = storage_.latest_checkpoint();
    pins_ = storage_.segments().All();
    std::erase_if(pins_, [](const persistence::SegmentPtr& segment) { return segment->live_bytes == 0; });
  }

  absl::StatusOr<std::optional<SnapshotChunk>> Next() override {
    const std::lock_guard lock(mutex_);
    TRY(status_);
    if (next_ == checkpoint_.chunks.size()) return std::nullopt;
    return SnapshotChunk{TRY(storage_.ReadBlob(checkpoint_.chunks[next_++]))};
  }
  const persistence::Checkpoint& cut() const override { return checkpoint_; }

 private:
  persistence::Storage& storage_;
  std::mutex mutex_;
  absl::Status status_ = absl::UnavailableError("");
  persistence::Checkpoint checkpoint_;
  std::vector<persistence::SegmentPtr> pins_;
  size_t next_ = 0;
};

class QuietSnapshot final : public Snapshot {
 public:
  explicit QuietSnapshot(Store& store) : keyspaces_(store.Keyspaces()) {}

  absl::StatusOr<std::optional<SnapshotChunk>> Next() override {
    if (index_ == keyspaces_->size()) return std::nullopt;
    const LiveKeyspace& live = (*keyspaces_)[index_];
    ImageBatch batch;
    position_ = live.keyspace->Visit(position_, Table::kMaxBuckets, [&](const Slot& slot, uint64_t) {
      batch.Add(live.space->KeyspaceIdOf(live.db), *slot.entry());
    });
    if (position_ == kScanEnd) {
      position_ = 0;
      ++index_;
    }
    return SnapshotChunk::Of(std::move(batch));
  }
  const persistence::Checkpoint& cut() const override { return cut_; }

 private:
  const KeyspaceList keyspaces_;
  size_t index_ = 0;
  ScanPosition position_ = 0;
  const persistence::Checkpoint cut_;
};

}  // namespace

// Pages with no address get one in segment 0, which no store has.
SnapshotChunk SnapshotChunk::Of(ImageBatch batch) {
  SnapshotChunk chunk{std::move(batch.records)};
  for (ImageBatch::Unplaced& unplaced : batch.unplaced) {
    const Address address(/*segment=*/0, /*offset=*/chunk.pages.size(), /*size=*/1);
    io::Store(chunk.records.data() + unplaced.offset, address.bits());
    chunk.pages[address.bits()].page = std::move(unplaced.page);
  }
  return chunk;
}

std::shared_ptr<Snapshot> WalkQuietStore(Store& store) { return std::make_shared<QuietSnapshot>(store); }

std::shared_ptr<Snapshot> TakeCheckpointSnapshot(Checkpointer& checkpointer, persistence::Storage& storage,
                                                 Snapshot::OnReady on_ready) {
  const auto snapshot = std::make_shared<CheckpointSnapshot>(storage);
  checkpointer.Request(
      [wanted = std::weak_ptr(snapshot), on_ready = std::move(on_ready)](const absl::Status& status) {
        const auto still = wanted.lock();
        if (!still) return;
        still->Pin(status);
        on_ready();
      });
  return snapshot;
}

}  // namespace cairn
