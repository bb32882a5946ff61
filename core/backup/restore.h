// Checks a backup, and makes a new store of it. One thread calls these, and they block.
//
// A store is restored to the end of some group, so it never holds half a transaction.
#pragma once

#include <climits>
#include <string>

#include "core/backup/download.h"
#include "core/repair/inspection.h"

namespace cairn {

// What a restored store leaves out: whatever was committed from that time on, or has a later version.
struct RestorePoint {
  // An integer is a version. A time is "2027-01-02 15:04:05", in local time unless it has an offset.
  static absl::StatusOr<RestorePoint> Parse(const std::string& text);

  bool Covers(int64_t millis, persistence::Version highest) const {
    return millis < unix_millis && highest <= version;
  }

  int64_t unix_millis = INT64_MAX;
  persistence::Version version = UINT64_MAX;
};

std::string TimeText(int64_t unix_millis);

// Reads every byte. `lines` are told what each file covers, and of each flush in it.
absl::Status VerifyBackup(io::FileSystem& files, const std::string& directory, const Findings& lines,
                          const Progress& progress);

struct RestoreOptions {
  std::string backup;
  std::string target;  // Empty or missing.
  RestorePoint until;
  uint64_t max_memory = 0;
};

// Returns the point that it has reached.
absl::StatusOr<RestorePoint> Restore(const persistence::Environment& environment,
                                     const RestoreOptions& options, const Progress& progress);

}  // namespace cairn
