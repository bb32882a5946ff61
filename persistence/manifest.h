// The root of a store on disk: its latest checkpoint, and where the log goes on from it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "persistence/address.h"
#include "persistence/record.h"
#include "persistence/segment.h"

namespace cairn::persistence {

using GroupNumber = uint64_t;

// A place in the log: after the group with this number that this run wrote.
struct LogPoint {
  GroupNumber group = 0;
  uint64_t run = 0;
  Version version = 0;  // No change up to here has a later one.

  static LogPoint OfMark(const Record& mark) { return {mark.count, mark.position, mark.version}; }
  Record AsMark() const { return {.op = Op::kMark, .version = version, .position = run, .count = group}; }
  bool operator==(const LogPoint&) const = default;
};

struct Checkpoint {
  struct Use {
    SegmentName segment;
    uint64_t live_bytes = 0;
  };

  LogPoint point;
  int64_t unix_millis = 0;
  uint64_t first_log = 0;       // No later group starts before this segment. 0 until there is a log.
  std::vector<Address> chunks;  // Its records, in order.
  std::vector<Use> uses;        // Every segment that it refers to, and the older log that is kept.
};

struct Manifest {
  uint64_t store_id = 0;
  uint64_t directories = 1;
  GroupNumber known_durable = 0;  // The mark of a clean stop: a log that ends sooner is damaged.
  Checkpoint checkpoint;

  // It is written twice over. The second copy is for salvage.
  std::string Encode() const;
  static absl::StatusOr<Manifest> Decode(std::string_view bytes);
  static absl::StatusOr<Manifest> DecodeSpare(std::string_view bytes);

 private:
  static absl::StatusOr<Manifest> DecodeCopy(std::string_view bytes);
};

}  // namespace cairn::persistence
