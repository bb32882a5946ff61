// Every segment is a row of checksummed blocks.
//
// A checksum covers the block's bytes, its place, and a salt that is new each time a file is put to
// use. So stale, misplaced, torn and flipped bytes all fail the same test.
#pragma once

#include <cstdint>
#include <optional>

#include "io/file.h"

namespace cairn::persistence {

// The format of every file that this build writes.
inline constexpr uint32_t kFormatVersion = 1;

struct BlockTrailer {
  static constexpr uint16_t kNoGroup = 0xffff;

  uint16_t used = 0;                // Bytes of payload.
  uint16_t first_group = kNoGroup;  // Where the first group that starts in this block does.
  uint32_t reserved = 0;
  uint64_t checksum = 0;
};

inline constexpr size_t kBlockSize = io::kDirectAlignment;
inline constexpr size_t kBlockPayload = kBlockSize - sizeof(BlockTrailer);

constexpr uint64_t BlocksFor(uint64_t payload) { return (payload + kBlockPayload - 1) / kBlockPayload; }

// Clears the unused payload and writes the trailer.
void SealBlock(char* block, uint64_t salt, uint64_t index, BlockTrailer trailer);
// The trailer, if the block is whole and belongs at this place.
std::optional<BlockTrailer> CheckBlock(const char* block, uint64_t salt, uint64_t index);

}  // namespace cairn::persistence
