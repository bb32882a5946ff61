// Lays groups out in the log's blocks and segments. The log's writer calls it under its lock.
//
// Invariant: it uses a segment only while the next one exists, so a log whose last segment holds
// anything has lost a file. It returns to a block only to extend it, and never after EndBlock().
#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "persistence/group.h"
#include "persistence/lane.h"
#include "persistence/segment.h"

namespace cairn::persistence {

struct PlacedValue {
  uint64_t owner = 0;
  Address address;  // Null if the value cannot be read from the log.
};

// A group between its commit and its last write.
class SealedGroup {
 public:
  SealedGroup(GroupHeader header, std::vector<RecordBatch> lanes);

  GroupNumber number() const { return header_.point.group; }
  uint64_t size() const { return header_.size; }
  bool laid_out() const { return offset_ == header_.size; }
  std::vector<RecordBatch>& lanes() { return lanes_; }

  // The addresses of the tracked values that end within the group's first `readable` bytes.
  std::vector<PlacedValue> PlacedValues(uint64_t readable) const;

 private:
  friend class LogTail;

  // Copies out its next bytes, as many as fit. Returns how many.
  size_t Read(std::span<char> out);

  GroupHeader header_;
  std::vector<RecordBatch> lanes_;
  GroupExtents extents_;
  uint64_t offset_ = 0;
  // The header is piece 0; then come each lane's size and its records.
  size_t piece_ = 0;
  size_t piece_offset_ = 0;
};

class LogTail {
 public:
  struct Write {
    SegmentPtr segment;
    uint64_t offset = 0;
    size_t size = 0;
  };

  // Before the first Fill(): the first segment is in use up to this block.
  void StartAt(uint64_t block) { block_ = block; }
  void AddSegment(SegmentPtr segment) { segments_.push_back(std::move(segment)); }
  // Counting the one in use.
  size_t segments() const { return segments_.size(); }
  uint64_t segment_number() const { return segments_.front()->name.number; }

  // Moves on from a full segment if it may. Returns whether Fill() has room.
  bool MakeRoom();
  // Puts the group's next bytes into whole blocks in `buffer`.
  Write Fill(SealedGroup& group, std::span<char> buffer);

  // The bytes in a block that the next Fill() would write again.
  size_t open_bytes() const { return open_.used; }
  void EndBlock();

 private:
  std::deque<SegmentPtr> segments_;
  uint64_t block_ = 0;
  BlockTrailer open_;
  std::array<char, kBlockPayload> open_payload_{};
};

}  // namespace cairn::persistence
