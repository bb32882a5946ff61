// Writes a key's value in the plainest encoding that Redis reads. Redis packs it as it loads.
#pragma once

#include <optional>

#include "core/rdb/output.h"
#include "core/store/key.h"

namespace cairn::rdb {

bool CanHold(const Key& key);

// The key is such a one, and does not change. A file has the key's name between the tag and the value.
void WriteValue(const Key& key, std::optional<std::string_view> name, Output& out);

}  // namespace cairn::rdb
