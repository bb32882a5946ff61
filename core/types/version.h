// A key's version, as VERSION and IFVERSION have it.
#pragma once

#include "core/types/hash.h"

namespace cairn {

// A field that has expired is a change, so it goes first.
inline int64_t VersionOf(const Key& key) {
  if (key.exists() && key.entry()->may_have_expiring_items()) Hash(key).Settled();
  return static_cast<int64_t>(key.ShowVersion());
}

}  // namespace cairn
