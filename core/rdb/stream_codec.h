// A stream in RDB: nodes of entries, then its history, its groups and its receipts.
#pragma once

#include <optional>

#include "core/rdb/input.h"
#include "core/rdb/output.h"
#include "core/types/stream.h"

namespace cairn::rdb {

// As ValueReader, for the bytes after a stream's tag.
class StreamReader {
 public:
  StreamReader(Input& in, Tag tag) : in_(in), tag_(tag), nodes_left_(in.Length()) {}

  bool ReadPart(Key* key);

 private:
  // The stream is null to only check the bytes.
  void ReadNode(Stream* stream);
  void ReadHistory(Stream* stream);
  void ReadGroup(const std::string& name, Stream* stream);
  void ReadReceipts(Stream* stream);

  Input& in_;
  const Tag tag_;
  uint64_t nodes_left_;
  uint64_t length_ = 0;
  uint64_t entry_bytes_ = 0;
  StreamId last_entry_;
};

// The oldest encoding that holds all of it.
Tag TagOfStream(const Collection& items);
void WriteStream(const Collection& items, Tag tag, Output& out);

}  // namespace cairn::rdb
