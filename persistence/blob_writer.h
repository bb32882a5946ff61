// Appends blobs to segments of one kind, outside the log's groups.
//
// An address is good as soon as Append() returns it: until the blob's batch has been written,
// Unwritten() serves it from memory. Any thread may call it, apart from Write() and Sync(), which
// belong to the one thread that does its I/O.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "io/byte_buffer.h"
#include "persistence/blob.h"
#include "persistence/segment_set.h"

namespace cairn::persistence {

class BlobWriter {
 public:
  // `on_batch` asks for a call of Write().
  BlobWriter(SegmentSet& segments, SegmentKind kind, std::function<void()> on_batch)
      : segments_(segments), kind_(kind), on_batch_(std::move(on_batch)) {}

  Address Append(std::string_view bytes);
  std::optional<BlobRead> Unwritten(Address address) const;

  // Ends the open batch, so that the next Write() covers all that has been appended.
  void EndBatch();
  // Later blobs go to a new segment.
  void EndSegment();
  // No later blob goes to a segment with a lower number.
  uint64_t open_number() const;

  // Writes the batches that have ended. After kResourceExhausted it may be called again.
  absl::Status Write();
  // Makes what was written durable.
  absl::Status Sync();

  uint64_t unwritten_bytes() const { return unwritten_bytes_.load(std::memory_order_relaxed); }
  uint64_t appended_bytes() const { return appended_bytes_.load(std::memory_order_relaxed); }

 private:
  struct Batch {
    SegmentPtr segment;
    uint64_t first_block = 0;
    io::ByteBuffer payload;
  };

  void EndBatchLocked();
  absl::Status WriteBatch(const Batch& batch);

  SegmentSet& segments_;
  const SegmentKind kind_;
  const std::function<void()> on_batch_;

  mutable std::mutex mutex_;
  Batch open_;
  std::deque<Batch> ended_;
  std::atomic<uint64_t> unwritten_bytes_ = 0;
  std::atomic<uint64_t> appended_bytes_ = 0;

  std::vector<SegmentPtr> unsynced_;
};

}  // namespace cairn::persistence
