#include "core/rdb/format.h"

#include <isa-l/crc64.h>

namespace cairn::rdb {

// The library inverts the sum before and after, and RDB does not.
uint64_t Checksum(uint64_t so_far, std::string_view bytes) {
  return ~crc64_jones_refl(~so_far, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace cairn::rdb
