#include "persistence/block.h"

#include <xxhash.h>

#include <cstring>

#include "io/bytes.h"

namespace cairn::persistence {
namespace {

constexpr size_t kChecksumOffset = kBlockSize - sizeof(uint64_t);

uint64_t Checksum(const char* block, uint64_t salt, uint64_t index) {
  return XXH3_64bits(block, kChecksumOffset) + salt + index;
}

}  // namespace

void SealBlock(char* block, uint64_t salt, uint64_t index, BlockTrailer trailer) {
  std::memset(block + trailer.used, 0, kBlockPayload - trailer.used);
  io::Store(block + kBlockPayload, trailer);
  io::Store(block + kChecksumOffset, Checksum(block, salt, index));
}

std::optional<BlockTrailer> CheckBlock(const char* block, uint64_t salt, uint64_t index) {
  const auto trailer = io::Load<BlockTrailer>(block + kBlockPayload);
  if (trailer.used == 0 || trailer.used > kBlockPayload) return std::nullopt;
  if (trailer.checksum != Checksum(block, salt, index)) return std::nullopt;
  return trailer;
}

}  // namespace cairn::persistence
