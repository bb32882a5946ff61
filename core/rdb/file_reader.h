// Reads an RDB file, or the one at the start of an append-only file, a little at a time. One thread uses it.
#pragma once

#include <string>

#include "core/rdb/value_reader.h"

namespace cairn::rdb {

// Whether a file that begins with these bytes is one.
bool IsFile(std::string_view start);

class FileReader {
 public:
  using LibrarySink = absl::FunctionRef<Status(std::string_view source)>;

  // Keys whose deadline is before `earliest` are left out.
  FileReader(Input& in, Deadline earliest);

  // Reads about that many bytes into the transaction's namespace, which began empty. Returns false at the
  // end, and after a failure of the input's.
  bool ReadSome(uint64_t bytes, Transaction& store, LibrarySink load_library);
  // The database that a primary's commands after the file begin in.
  Database stream_db() const { return stream_db_; }
  // The input's failure, with its place and its key.
  std::string Failure() const;

 private:
  void ReadHeading(Transaction& store, LibrarySink load_library);
  void ReadPart(Transaction& store);
  void PrefetchBuckets(Transaction& store);

  Input& in_;
  const Deadline earliest_;
  const FormatVersion version_;
  ValueReader value_{in_, version_};
  Database db_ = 0;
  Database stream_db_ = 0;
  std::string name_;
  uint64_t prefetched_ = 0;  // The offset up to which PrefetchBuckets() has looked.
  Deadline deadline_ = kNever;
  enum class Stage : uint8_t { kBetweenKeys, kFirstPart, kLaterPart, kEnded } stage_ = Stage::kBetweenKeys;
};

}  // namespace cairn::rdb
