// Reads the log's groups in order, and tells a torn tail from damage.
//
// It looks at every block of every segment, so it also sees what lies beyond a gap. A gap is the
// torn tail unless a group beyond it, or the mark of a clean stop, calls the missing group durable.
// One thread uses a reader.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "io/aligned_buffer.h"
#include "persistence/group.h"
#include "persistence/segment.h"

namespace cairn::persistence {

class LogReader {
 public:
  // Reads the groups after `start` from consecutive segments. Given a report, it goes on past lost groups.
  LogReader(io::FileSystem& files, std::vector<SegmentPtr> segments, LogPoint start,
            GroupNumber known_durable, DamageReport despite = nullptr);

  // Begins with the first group that starts in the segments, whichever that is.
  LogReader(io::FileSystem& files, std::vector<SegmentPtr> segments)
      : LogReader(files, std::move(segments), {}, 0) {
    takes_any_start_ = true;
  }

  // Nothing at the end of the log; kDataLoss, saying where, if durable groups are lost.
  absl::StatusOr<std::optional<Group>> Next();

  // Once Next() has found the end: the last group, and the segment in which it ends.
  const LogPoint& end() const { return end_; }
  uint64_t end_segment() const { return end_segment_; }
  // The first block there that lies wholly past it. 0 if the checkpoint's own group could not be read.
  uint64_t end_block() const { return end_block_; }
  uint64_t bytes_read() const { return bytes_read_; }

 private:
  absl::Status ReadSome();
  absl::Status Consume(const char* block, const Segment& segment, uint64_t index);
  // Adds bytes of the block to the group being read, and returns how many belong to it.
  absl::StatusOr<size_t> Extend(std::string_view bytes, const Segment& segment, uint64_t segment_offset);
  absl::Status Complete(const Segment& segment);
  absl::Status CheckEnd();
  absl::Status Loss(GroupNumber durable) const;
  // With a report: accepts that groups are lost, and goes on with those that were read beyond them.
  void CrossGaps(GroupNumber durable);

  io::FileSystem& files_;
  const std::vector<SegmentPtr> segments_;
  GroupNumber start_;
  bool takes_any_start_ = false;
  const DamageReport despite_;

  size_t segment_index_ = 0;
  uint64_t next_block_ = 0;
  std::unique_ptr<io::File> file_;
  io::AlignedBuffer buffer_;
  uint64_t bytes_read_ = 0;

  std::optional<Group> partial_;
  std::deque<Group> complete_;
  std::deque<Group> beyond_gap_;  // Kept only with a report.
  LogPoint end_;
  uint64_t end_segment_ = 0;
  uint64_t end_block_ = 0;
  GroupNumber known_durable_;
  absl::Status first_gap_;  // Since the last group.
  bool last_segment_is_used_ = false;
};

}  // namespace cairn::persistence
