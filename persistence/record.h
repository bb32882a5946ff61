// The changes that the log and checkpoints are made of. docs/format.md gives their bytes.
//
// A record states a result, never a command, so applying it needs no clock and no random number.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "io/byte_buffer.h"
#include "persistence/address.h"
#include "persistence/coding.h"

namespace cairn::persistence {

// Grows with every change to a key, and orders the records of one group.
using Version = uint64_t;
// One database of one namespace.
using KeyspaceId = uint32_t;

enum class Op : uint8_t {
  kPutValue,       // The key becomes `value`: a string, or a collection's packed items.
  kPatch,          // The string is resized to `count` bytes, and `value` is written at `position`.
  kPutItem,        // The item `name` gets `value` and `deadline`.
  kEraseItem,      // The item `name` goes.
  kInsertAt,       // `value` is inserted at `position`.
  kReplaceAt,      // `value` replaces the one at `position`.
  kEraseRange,     // `count` items from `position` go.
  kSetDeadline,    // The key expires at `deadline`.
  kDelete,         // The key goes.
  kRename,         // The key becomes `name` in keyspace `position`.
  kCopy,           // The same, and it also stays.
  kClearKeyspace,  // Every key goes.
  kSwapKeyspaces,  // The keyspace trades contents with keyspace `position`.
  kPutStored,      // The key becomes the blob at `address`, which holds `count` bytes of data.
  kPutTree,        // The key becomes a large collection with no leaves yet.
  kAddLeaf,        // Its tree number `type` gains a last leaf; `value` is the leaf's summary.
  kAddWholeLeaf,   // The same, with the summary in `name` and the leaf itself in `value`.
  kFloorVersions,  // No key of the keyspace shows a version below `count`.
  kAdoptKeyspace,  // The keyspace takes the contents of keyspace `position`, which is left empty.
  kMark,           // The data is now that of group `count` of run `position`, in another server's log.
};
inline constexpr size_t kOpCount = static_cast<size_t>(Op::kMark) + 1;

struct Record {
  Op op = Op::kDelete;
  Version version = 0;
  KeyspaceId keyspace = 0;
  std::string_view key;
  uint8_t type = 0;
  int64_t deadline = std::numeric_limits<int64_t>::max();
  uint64_t position = 0;
  uint64_t count = 0;
  Address address;
  std::string_view name;
  std::string_view value;

  bool operator==(const Record&) const = default;
  // Whether records of other keys must be ordered against this one.
  bool spans_keys() const {
    return (op >= Op::kRename && op <= Op::kSwapKeyspaces) || op >= Op::kFloorVersions;
  }
};

namespace record_format {

enum Field : uint8_t {
  kType = 1,
  kDeadline = 2,
  kPosition = 4,
  kCount = 8,
  kAddress = 16,
  kName = 32,
  kValue = 64
};

constexpr unsigned FieldsOf(Op op) {
  constexpr uint8_t kFields[kOpCount] = {
      kType | kDeadline | kValue,             // kPutValue
      kPosition | kCount | kValue,            // kPatch
      kDeadline | kName | kValue,             // kPutItem
      kName,                                  // kEraseItem
      kPosition | kValue,                     // kInsertAt
      kPosition | kValue,                     // kReplaceAt
      kPosition | kCount,                     // kEraseRange
      kDeadline,                              // kSetDeadline
      0,                                      // kDelete
      kPosition | kName,                      // kRename
      kPosition | kName,                      // kCopy
      0,                                      // kClearKeyspace
      kPosition,                              // kSwapKeyspaces
      kType | kDeadline | kCount | kAddress,  // kPutStored
      kType | kDeadline,                      // kPutTree
      kType | kAddress | kValue,              // kAddLeaf
      kType | kName | kValue,                 // kAddWholeLeaf
      kCount,                                 // kFloorVersions
      kPosition,                              // kAdoptKeyspace
      kPosition | kCount,                     // kMark
  };
  return kFields[static_cast<size_t>(op)];
}

// In the first byte: version, keyspace and key are those of the record before.
inline constexpr uint8_t kSameKey = 0x80;
inline constexpr size_t kVersionSize = 7;
// Stored as zero; any other deadline, which is never negative, as one more than itself.
inline constexpr int64_t kNoDeadline = std::numeric_limits<int64_t>::max();

}  // namespace record_format

// Inlined so that a caller with a constant op pays only for that op's fields. The value comes last
// and is laid out as a blob, so that its place in the log is a valid address.
[[gnu::always_inline]] inline void AppendRecord(io::ByteBuffer& out, const Record& record, bool same_key) {
  using namespace record_format;
  const unsigned fields = FieldsOf(record.op);
  char* at = out.Reserve(10 * kMaxVarintSize + (same_key ? 0 : record.key.size()) + record.name.size() +
                         record.value.size());
  *at++ = static_cast<char>(static_cast<uint8_t>(record.op) | (same_key ? kSameKey : 0));
  if (!same_key) {
    io::Store(at, record.version);
    at = PutVarint(at + kVersionSize, record.keyspace);
    at = io::Copy(PutVarint(at, record.key.size()), record.key);
  }
  if (fields & kType) at = io::Store(at, record.type);
  if (fields & kDeadline) at = PutVarint(at, record.deadline == kNoDeadline ? 0 : record.deadline + 1);
  if (fields & kPosition) at = PutVarint(at, record.position);
  if (fields & kCount) at = PutVarint(at, record.count);
  if (fields & kAddress) at = io::Store(at, record.address.bits());
  if (fields & kName) at = io::Copy(PutVarint(at, record.name.size()), record.name);
  if (fields & kValue) at = io::Copy(PutVarint(at, record.value.size() << 1), record.value);
  out.Commit(at);
}

// Its records point into the bytes that it was given.
class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : decoder_(bytes) {}

  // False at the end, or at bytes that are no record; ok() tells which.
  bool Next();
  const Record& record() const { return record_; }
  bool same_key() const { return same_key_; }
  bool ok() const { return ok_ && decoder_.ok(); }

 private:
  Decoder decoder_;
  Record record_;
  bool same_key_ = false;
  bool ok_ = true;
};

}  // namespace cairn::persistence
