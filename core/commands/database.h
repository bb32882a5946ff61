// A database's number as an argument.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/commands/numbers.h"
#include "core/store/namespace.h"

namespace cairn {

inline Result<int64_t> ToInt32(std::string_view text) { return ToInt64Between(text, INT32_MIN, INT32_MAX); }

inline Result<Database> DatabaseNumbered(int64_t number) {
  if (number < 0 || number >= kDatabases) return Error("ERR DB index is out of range");
  return static_cast<Database>(number);
}

inline Result<Database> ToDatabase(std::string_view text) { return DatabaseNumbered(TRY(ToInt32(text))); }

}  // namespace cairn
