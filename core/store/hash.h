// A key's name alone picks its place: the hash's top bits are its partition and then its bucket.
// The seed is drawn at each start, so neither is part of the data format.
#pragma once

#include <cstdint>
#include <string_view>

namespace cairn {

inline constexpr unsigned kPartitionBits = 8;
inline constexpr size_t kPartitions = size_t{1} << kPartitionBits;

// The top 48 bits of a hash. Walks go in this order, so one number says how far a walk has come
// however the tables grow, and it is small enough for clients that hold cursors in doubles.
using ScanPosition = uint64_t;
inline constexpr unsigned kScanBits = 48;
inline constexpr ScanPosition kScanEnd = ScanPosition{1} << kScanBits;

uint64_t HashName(std::string_view name, uint64_t seed);

constexpr size_t PartitionOf(uint64_t hash) { return hash >> (64 - kPartitionBits); }
constexpr ScanPosition ScanPositionOf(uint64_t hash) { return hash >> (64 - kScanBits); }
constexpr uint64_t FirstHashAt(ScanPosition position) { return position << (64 - kScanBits); }
constexpr size_t PartitionAt(ScanPosition position) { return position >> (kScanBits - kPartitionBits); }
constexpr ScanPosition PartitionStart(size_t partition) { return partition << (kScanBits - kPartitionBits); }

struct HashedName {
  std::string_view name;
  uint64_t hash = 0;
};

}  // namespace cairn
