// Walks a hash's fields or an ordered database's keys in steps, with cursors that a double can carry.
//
// A cursor is a handle into one table for the whole process, under a count of the scan's starts.
// A handle that is unknown restarts the scan, and each restart doubles its steps, so a scan ends
// however many others compete for the table.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/types/hash.h"

namespace cairn {

// Visits about `count` fields from a cursor, or all of a flat hash. It may skip those that do not
// begin with `prefix`. Returns the next cursor, which is 0 at the end.
uint64_t ScanHash(const Hash& hash, uint64_t cursor, size_t count, std::string_view prefix,
                  absl::FunctionRef<void(const Item&)> visit);

// The same for keys, or nothing if their names are not in order. No cursor but 0 is a ScanPosition.
std::optional<uint64_t> ScanKeysInOrder(Transaction& store, uint64_t cursor, size_t count,
                                        std::string_view prefix, Transaction::KeyVisitor visit);

}  // namespace cairn
