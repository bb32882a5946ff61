// A segment is one file: a header block, then blocks of payload.
//
// Its fields are set before it is shared and never change afterwards, except that a blob segment
// is given its file just before its first write. Holding a pointer to it pins its bytes.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "io/file.h"
#include "persistence/address.h"
#include "persistence/block.h"

namespace cairn::persistence {

// Given to what reads a store in order to save it. It is told of damage, which is then passed over.
using DamageReport = std::function<void(const absl::Status&)>;

enum class SegmentKind : uint8_t {
  kLog,    // Groups. Their numbers have no gaps.
  kPages,  // Evicted, checkpointed and cleaned values and pages.
  kIndex,  // One checkpoint's records.
};

struct SegmentName {
  SegmentKind kind = SegmentKind::kLog;
  uint64_t number = 0;

  static std::optional<SegmentName> Parse(std::string_view file_name);
  std::string ToString() const;
  auto operator<=>(const SegmentName&) const = default;
};

struct Segment {
  SegmentName name;
  SegmentId id = 0;
  uint64_t salt = 0;
  uint64_t blocks = 0;  // Of payload.
  std::string directory;
  std::unique_ptr<io::File> file;  // Direct.

  // Bytes that the latest checkpoint refers to.
  std::atomic<uint64_t> live_bytes = 0;
  // It was complete at that checkpoint's cut, and is kept only for those bytes.
  std::atomic<bool> settled = false;

  static constexpr uint64_t FileOffset(uint64_t block) { return (block + 1) * kBlockSize; }
  uint64_t file_size() const { return FileOffset(blocks); }
  std::string path() const { return directory + "/" + name.ToString(); }

  absl::Status WriteHeader(uint64_t store_id) const;
  // Overwrites the payload from that block on. It does not sync.
  absl::Status ZeroFrom(uint64_t block) const;
  // Opens the file and checks that its header is whole and is this store's.
  static absl::StatusOr<std::shared_ptr<Segment>> Open(io::FileSystem& files, const std::string& directory,
                                                       SegmentName name, uint64_t store_id,
                                                       io::OpenMode mode);

  // The error for a block that fails its checksum.
  absl::Status Damage(uint64_t block) const;
};

using SegmentPtr = std::shared_ptr<Segment>;

}  // namespace cairn::persistence
