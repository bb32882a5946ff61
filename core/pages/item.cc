#include "core/pages/item.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace cairn {

uint64_t ItemHash(std::string_view key) { return XXH3_64bits(key.data(), key.size()); }

}  // namespace cairn
