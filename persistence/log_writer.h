// Commits the lanes' records to the log, a group at a time. Any worker may commit, on its own loop.
//
// Invariant: durable() <= acknowledged() <= started(), and none of them decreases. A reply leaves
// only once acknowledged() covers what its command wrote or read, so a crash that the sync policy
// covers cannot take back something that a client has seen.
//
// After a failed write or sync neither moves again: the kernel may have discarded those pages, so
// a later sync that succeeds would prove nothing.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "io/aligned_buffer.h"
#include "io/loop.h"
#include "persistence/lane.h"
#include "persistence/log_tail.h"
#include "persistence/recent_groups.h"
#include "persistence/segment_set.h"

namespace cairn::persistence {

enum class SyncPolicy : uint8_t {
  kAlways,       // Acknowledged once durable.
  kEverySecond,  // Acknowledged once the kernel has it; synced each second.
  kNever,        // The same, but synced only to bound what a power cut can take.
};

// A restart skips this many versions: more than the records that can be acknowledged but unsynced.
inline constexpr Version kVersionsSkippedAtStart = Version{1} << 28;

// Called from any thread, with the writer's lock held.
class LogListener {
 public:
  // Groups were acknowledged or made durable, or a Commit() that had to wait can go on.
  virtual void OnLogProgress() = 0;
  virtual void OnValuePlaced(const PlacedValue& value) = 0;
  virtual void OnDiskFailure(const absl::Status& status) = 0;

 protected:
  ~LogListener() = default;
};

// How long syncs and synced writes have taken.
struct SyncTimes {
  static constexpr size_t kBuckets = 19;
  // The last bucket has all that took longer too.
  static constexpr io::Duration MostIn(size_t bucket) {
    return std::chrono::microseconds(int64_t{32} << bucket);
  }

  std::array<uint64_t, kBuckets> counts{};
  io::Duration total{};
};

class LogWriter {
 public:
  struct Dependencies {
    SegmentSet& segments;
    io::FileSystem& files;
    const io::Clock& clock;
    io::Executor& segment_thread;
    io::Executor& sync_thread;
    LogListener& listener;
  };
  struct Cut {
    LogPoint point;
    uint64_t first_log = 0;
    LogPoint position;
  };

  // The segment in use and those that are kept ready after it.
  static constexpr size_t kSegmentsAtHand = 4;

  LogWriter(const Dependencies& dependencies, size_t lanes, SyncPolicy policy);
  ~LogWriter();

  // Begins a run after `end`, with a durable group that raises the version. The segments are empty, the
  // first from `first_block` on. Blocks.
  absl::Status Start(const LogPoint& end, const LogPoint& position, uint64_t run,
                     const std::vector<SegmentPtr>& empty, uint64_t first_block);
  // Writes and syncs all that was published. Blocks, and needs every loop's writes to be complete.
  absl::Status Flush();

  Lane& lane(size_t index) { return lanes_[index]; }

  // Writes what has been published, as far as it may without waiting. False if another worker was
  // committing, and this one should try again soon.
  bool Commit(io::Loop& loop);
  // Call a few times a second: syncs on time, retries a full disk, and has an idle log say that its
  // last group is durable, so that damage to it cannot pass for a torn tail.
  void Tick(io::Loop& loop);
  // Ends a group now, with at least this version, and makes it durable soon whatever the policy.
  Cut CutAt(Version version);
  // Makes that group durable soon, whatever the policy.
  void RequestSync(GroupNumber group);
  void SetPolicy(SyncPolicy policy);

  GroupNumber started() const { return started_.load(std::memory_order_acquire); }
  GroupNumber acknowledged() const { return acknowledged_.load(std::memory_order_acquire); }
  GroupNumber durable() const { return durable_.load(std::memory_order_acquire); }
  bool has_writes_in_flight() const;
  // The last group sealed, the segment in use, and the data's position. That names the last change by the
  // group in which some server first logged it, so stores with equal positions hold equal data. Its version
  // rises with every group that changes anything.
  Cut end() const;
  RecentGroups& recent() { return recent_; }
  uint64_t written_bytes() const { return written_bytes_.load(std::memory_order_relaxed); }
  // Of the written bytes, those of values that a checkpoint need not write again.
  uint64_t placed_bytes() const { return placed_bytes_.load(std::memory_order_relaxed); }
  uint64_t syncs() const { return syncs_.load(std::memory_order_relaxed); }
  SyncTimes sync_times() const;

 private:
  struct PendingWrite {
    SegmentPtr segment;
    io::AlignedBuffer buffer;
    GroupNumber completes = 0;  // 0 for a piece that is not its group's last.
    std::vector<PlacedValue> placed;
    bool done = false;
  };
  struct BufferedFile {
    SegmentPtr segment;
    std::shared_ptr<io::File> file;
  };

  bool HasPublished() const;
  void Seal();
  // With no loop, it writes to the kernel's cache whatever the policy.
  void Pump(io::Loop* loop);
  bool SettlePolicy();
  void WritePiece(io::Loop* loop);
  absl::Status WriteBuffered(const LogTail::Write& write, const char* bytes);
  void RetireWrites(bool durably);
  void SyncIfDue(bool now = false);
  void CountSync(io::Duration began);
  void KeepSegmentsAtHand();
  void Fail(const absl::Status& status);

  const Dependencies uses_;
  std::vector<Lane> lanes_;

  mutable std::mutex mutex_;
  SyncPolicy policy_;
  SyncPolicy wanted_policy_;
  absl::Status failure_;
  LogPoint last_;  // The last group sealed.
  LogPoint position_;
  uint64_t run_ = 0;
  bool last_has_records_ = false;
  GroupNumber last_at_tick_ = 0;
  uint64_t average_group_bytes_ = 0;

  RecentGroups recent_;
  LogTail tail_;
  std::deque<SealedGroup> sealed_;
  std::deque<PendingWrite> writes_;
  std::vector<RecordBatch> spare_batches_;
  std::vector<io::AlignedBuffer> spare_buffers_;

  SegmentPtr planned_;  // Only the segment thread uses it.
  bool providing_ = false;
  bool disk_full_ = false;

  std::vector<BufferedFile> unsynced_files_;
  uint64_t unsynced_bytes_ = 0;
  GroupNumber sync_wanted_ = 0;
  bool syncing_ = false;
  io::Duration last_sync_{};
  SyncTimes sync_times_;

  alignas(64) std::atomic<GroupNumber> started_ = 0;
  std::atomic<GroupNumber> acknowledged_ = 0;
  std::atomic<GroupNumber> durable_ = 0;
  std::atomic<uint64_t> written_bytes_ = 0;
  std::atomic<uint64_t> placed_bytes_ = 0;
  std::atomic<uint64_t> syncs_ = 0;
};

}  // namespace cairn::persistence
