#include "core/engine/memory_snapshots.h"

namespace cairn {
namespace {

constexpr size_t kMaxQueuedBytes = 4 << 20;

}  // namespace

class MemorySnapshots::Queue final : public Snapshot {
 public:
  Queue(OnReady on_ready, std::function<void()> on_room)
      : on_ready_(std::move(on_ready)), on_room_(std::move(on_room)) {}

  void Begin(int64_t unix_millis) { cut_.unix_millis = unix_millis; }
  // Nothing ends it.
  void Push(std::optional<ImageBatch> batch) {
    {
      const std::lock_guard lock(mutex_);
      if (batch) bytes_ += batch->weight();
      batches_.push_back(std::move(batch));
    }
    on_ready_();
  }
  bool is_full() const { return bytes_ > kMaxQueuedBytes; }

  absl::StatusOr<std::optional<SnapshotChunk>> Next() override {
    const std::lock_guard lock(mutex_);
    if (batches_.empty()) return absl::UnavailableError("");
    if (!batches_.front()) return std::nullopt;
    ImageBatch batch = *std::move(batches_.front());
    batches_.pop_front();
    if (bytes_.fetch_sub(batch.weight()) > kMaxQueuedBytes) on_room_();
    return SnapshotChunk::Of(std::move(batch));
  }
  const persistence::Checkpoint& cut() const override { return cut_; }

 private:
  const OnReady on_ready_;
  const std::function<void()> on_room_;
  persistence::Checkpoint cut_;
  std::mutex mutex_;
  std::deque<std::optional<ImageBatch>> batches_;
  std::atomic<size_t> bytes_ = 0;
};

MemorySnapshots::MemorySnapshots(Store& store, const io::Clock& clock, std::function<void()> wake)
    : store_(store), clock_(clock), wake_(std::move(wake)), walk_(store, [this](ImageBatch batch) {
        if (const std::shared_ptr<Queue> queue = current_.lock()) queue->Push(std::move(batch));
      }) {}

std::shared_ptr<Snapshot> MemorySnapshots::Take(Snapshot::OnReady on_ready) {
  const auto queue = std::make_shared<Queue>(std::move(on_ready), wake_);
  const std::lock_guard lock(mutex_);
  wanted_.push_back(queue);
  wake_();
  return queue;
}

bool MemorySnapshots::Step(Workplace& place) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || (!walking_ && wanted_.empty())) return false;
  if (!walking_) {
    if (bool again = false; !walk_.TryLockAll(place, again)) return again;
    current_ = wanted_.front();
    wanted_.pop_front();
    if (const std::shared_ptr<Queue> queue = current_.lock()) {
      queue->Begin(clock_.UnixMillis());
      walk_.Begin(store_.LatestVersion(), {});
      walking_ = true;
    }
    place.finish();
    return true;
  }
  const std::shared_ptr<Queue> queue = current_.lock();
  if (!walk_.done()) return (!queue || !queue->is_full()) && walk_.Step(place);
  walk_.Finish();
  if (queue) queue->Push(std::nullopt);
  walking_ = false;
  return true;
}

}  // namespace cairn
