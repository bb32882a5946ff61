// A timeout in whole milliseconds, as CLIENT PAUSE and WAIT take it.
#pragma once

#include <algorithm>
#include <chrono>

#include "core/commands/deadlines.h"
#include "core/store/transaction.h"
#include "io/clock.h"

namespace cairn {

inline Result<io::Duration> ToTimeout(std::string_view text, const Transaction& store) {
  constexpr int64_t kCentury = int64_t{100} * 365 * 24 * 3600 * 1000;
  const int64_t millis = TRY(TimeoutFromMillis(text, store.now()));
  return std::chrono::milliseconds(std::min(millis, kCentury));
}

}  // namespace cairn
