// The encoding that Redis, with its default settings, would most likely give a value. Tools ask for it;
// it says nothing of how Cairn keeps the value.
#pragma once

#include <string_view>

#include "core/store/key.h"

namespace cairn {

// Of a key that exists. Reads no more than a small collection's items.
std::string_view RedisEncodingOf(const Key& key);

}  // namespace cairn
