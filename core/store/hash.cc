#include "core/store/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace cairn {

[[gnu::flatten]] uint64_t HashName(std::string_view name, uint64_t seed) {
  return XXH3_64bits_withSeed(name.data(), name.size(), seed);
}

}  // namespace cairn
