// Writes an RDB file, in the oldest format that holds its contents, so that older servers load it too.
// One thread uses it, and it blocks. After a failure it writes nothing more, and Finish() tells of it.
#pragma once

#include <optional>

#include "core/rdb/output.h"
#include "core/store/key.h"
#include "io/file.h"

namespace cairn::rdb {

class FileWriter {
 public:
  struct Options {
    bool compresses = true;
    bool syncs = true;
  };

  FileWriter(io::File& file, Options options);

  void AddNote(std::string_view name, std::string_view value);
  void AddLibrary(std::string_view source);
  // Returns false for a type that RDB cannot hold.
  bool AddKey(Database db, const Key& key);

  const absl::Status& status() const { return status_; }
  // Returns the file's size.
  absl::StatusOr<uint64_t> Finish();

 private:
  void Write(std::string_view bytes);
  absl::Status RewriteHeader();

  io::File& file_;
  const bool syncs_;
  Output out_;
  std::optional<Database> db_;
  uint64_t size_ = 0;
  uint64_t synced_ = 0;
  uint64_t checksum_ = 0;
  absl::Status status_;
};

}  // namespace cairn::rdb
