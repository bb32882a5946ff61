// The directories of one store, locked against other processes, and the manifest in the first.
//
// Every other directory holds a marker that names the store and its place, so that a disk that did
// not mount is never taken for an empty one. One thread at a time may call Save().
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "io/file.h"
#include "persistence/manifest.h"

namespace cairn::persistence {

// A tool leaves this file in a store until it has filled it.
inline constexpr std::string_view kUnfinishedStore = "/unfinished-store";

class Directories {
 public:
  // Opens the store in `paths`, which may be in any order and may add empty directories to it. If
  // they hold none, creates one with the id `new_store_id`, or fails if that is 0.
  static absl::StatusOr<std::unique_ptr<Directories>> Open(io::FileSystem& files,
                                                           const std::vector<std::string>& paths,
                                                           uint64_t new_store_id,
                                                           const DamageReport& despite = nullptr);

  io::FileSystem& files() const { return files_; }
  const std::vector<std::string>& paths() const { return paths_; }
  const Manifest& manifest() const { return manifest_; }

  // The directory of every segment file.
  absl::StatusOr<std::map<SegmentName, std::string>> ListSegments() const;

  // Replaces the manifest, durably and in one step.
  absl::Status Save(Manifest manifest);

 private:
  explicit Directories(io::FileSystem& files) : files_(files) {}

  absl::Status Create(uint64_t store_id);
  absl::Status CheckMembers(bool may_add);

  io::FileSystem& files_;
  std::vector<std::string> paths_;  // The manifest's is first.
  std::vector<std::unique_ptr<io::File>> locks_;
  Manifest manifest_;
};

}  // namespace cairn::persistence
