// A group is what one commit writes, and what recovery applies wholly or not at all: a header, then
// for each worker that had any, the size of its records and the records, in order of version.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "io/byte_buffer.h"
#include "persistence/manifest.h"
#include "persistence/record.h"

namespace cairn::persistence {

struct GroupHeader {
  LogPoint point;
  uint64_t size = 0;  // With the header.
  int64_t unix_millis = 0;
  uint64_t previous_run = 0;  // The run of the group before.
  GroupNumber durable = 0;    // The highest group that was durable when this one was sealed.
};

// Where a group's bytes lie: in one stretch for each segment that it touches.
class GroupExtents {
 public:
  void Add(uint64_t group_offset, SegmentId segment, uint64_t segment_offset);
  // Null for bytes that span segments.
  Address AddressOf(uint64_t group_offset, uint64_t size) const;

 private:
  struct Extent {
    uint64_t group_offset;
    SegmentId segment;
    uint64_t segment_offset;
  };
  std::vector<Extent> extents_;
};

// A whole group, read back.
struct Group {
  // From a header, whose size it fills in, and each worker's records.
  static Group Of(GroupHeader header, std::span<const std::string_view> lanes);

  GroupHeader header;
  io::ByteBuffer bytes;  // With the header.
  GroupExtents extents;

  bool has_records() const { return bytes.size() > sizeof(GroupHeader); }
  // Of one that has records: the mark that they end with, or else its own place.
  LogPoint position() const;
  // Visits the records in order of version. A value or a whole leaf has its address, if it has
  // one. Returns false at bytes that are no record.
  bool ForEachRecord(const std::function<void(const Record&)>& visit) const;
};

}  // namespace cairn::persistence
