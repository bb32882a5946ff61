// One file of a backup: the frames that a server sent, each with a checksum, and then a summary.
// docs/format.md gives the bytes. One thread uses each of these, and every call blocks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/replication/frame.h"
#include "io/file.h"

namespace cairn {

struct BackupSummary {
  uint64_t is_full = 0;
  LogPoint from;  // The position that an incremental one goes on from.
  LogPoint to;
  // Of the snapshot, in a full one, and of the file's end. A version is the highest that any key has had.
  int64_t first_millis = 0;
  int64_t last_millis = 0;
  persistence::Version first_version = 0;
  persistence::Version last_version = 0;
};

struct BackupFile {
  // In order. It reads only their summaries.
  static absl::StatusOr<std::vector<BackupFile>> List(io::FileSystem& files, const std::string& directory);
  static std::string PathOf(const std::string& directory, uint64_t number, bool is_full);

  // Gives every frame before the summary, with its offset, while `visit` returns true.
  using Visitor = absl::FunctionRef<absl::StatusOr<bool>(const Frame&, uint64_t offset)>;
  absl::Status Read(io::FileSystem& files, Visitor visit) const;

  uint64_t number = 0;
  std::string path;
  uint64_t size = 0;
  BackupSummary summary;
  absl::Status damage;  // If the summary cannot be read. It then says only whether the file is full.
};

class BackupWriter {
 public:
  explicit BackupWriter(std::unique_ptr<io::File> file);

  absl::Status Add(const Frame& frame);
  // Makes it durable, and returns its size.
  absl::StatusOr<uint64_t> Finish(const BackupSummary& summary);

 private:
  absl::Status Flush();

  const std::unique_ptr<io::File> file_;
  io::ByteBuffer buffer_;
  uint64_t written_ = 0;
};

// The records in a frame of either kind that has them. Returns false at bytes that are no record.
bool ForEachRecordIn(const Frame& frame, const std::function<void(const persistence::Record&)>& visit);

}  // namespace cairn
