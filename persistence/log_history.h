// Reads back the log of a running store, as far as it has been kept and acknowledged.
// One thread uses it, and every call blocks.
#pragma once

#include <optional>

#include "persistence/log_reader.h"
#include "persistence/log_writer.h"

namespace cairn::persistence {

class LogHistory {
 public:
  // Where the data was at some position.
  struct Place {
    GroupNumber group = 0;
    std::optional<Group> rest;  // Of that group, if the position lies inside it.
  };

  LogHistory(io::FileSystem& files, SegmentSet& segments, LogWriter& log)
      : files_(files), segments_(segments), log_(log) {}

  // Both are kNotFound if the log does not reach back so far, and the first also if it never went that way.
  absl::StatusOr<Place> Find(const LogPoint& position);
  // The group has been acknowledged. Reading them in order is quick.
  absl::StatusOr<Group> Read(GroupNumber number);
  // Lets go of the segments.
  void Rest() { reader_.reset(); }

 private:
  // Goes to the start of the latest segment whose first group is early enough, or else of the earliest.
  absl::Status Rewind(const std::function<bool(const LogPoint&)>& is_early_enough);
  absl::StatusOr<Group> Next();

  io::FileSystem& files_;
  SegmentSet& segments_;
  LogWriter& log_;
  std::optional<LogReader> reader_;
  std::optional<Group> first_;  // That the reader gave, until it is asked for.
  GroupNumber next_ = 0;
  GroupNumber last_readable_ = 0;  // The reader may have seen later ones half written.
};

}  // namespace cairn::persistence
