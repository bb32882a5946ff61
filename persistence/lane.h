// One worker's records, between its transactions and the next commit.
//
// The worker publishes whole transactions under the lane's lock. A commit holds every lane's lock
// at one instant, so a group never has a transaction without those that it depends on.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "io/byte_buffer.h"
#include "io/spin_lock.h"
#include "persistence/manifest.h"

namespace cairn::persistence {

// A value among the records, whose owner wants to learn its address once it is written.
struct TrackedValue {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t owner = 0;
};

struct RecordBatch {
  io::ByteBuffer bytes;
  std::vector<TrackedValue> tracked;
  std::optional<LogPoint> mark;  // If the records end with one.
};

class alignas(64) Lane {
 public:
  // Takes the records, whose versions are at most `version`.
  // Returns the group that will hold them.
  GroupNumber Publish(RecordBatch& staged, Version version) {
    const std::lock_guard lock(lock_);
    if (!staged.tracked.empty() || staged.mark) [[unlikely]]
      TakeNotes(staged);
    if (staged.bytes.size() > kKeptBytes && published_.bytes.empty()) [[unlikely]] {
      published_.bytes.swap(staged.bytes);
    } else {
      published_.bytes.Commit(io::Copy(published_.bytes.Reserve(staged.bytes.size()), staged.bytes.view()));
    }
    staged.bytes.Clear(kKeptBytes);
    version_ = std::max(version_, version);
    size_.store(published_.bytes.size(), std::memory_order_relaxed);
    return open_group_;
  }

  // The bytes that wait for a commit.
  size_t size() const { return size_.load(std::memory_order_relaxed); }

  // A buffer that has grown past this is freed after use.
  static constexpr size_t kKeptBytes = 2 << 20;

 private:
  friend class LogWriter;

  void TakeNotes(RecordBatch& staged) {
    if (staged.mark) published_.mark = std::exchange(staged.mark, std::nullopt);
    for (TrackedValue& value : staged.tracked) {
      value.offset += published_.bytes.size();
      published_.tracked.push_back(value);
    }
    staged.tracked.clear();
  }

  io::SpinLock lock_;
  GroupNumber open_group_ = 0;
  Version version_ = 0;
  std::atomic<size_t> size_ = 0;
  RecordBatch published_;
};

}  // namespace cairn::persistence
