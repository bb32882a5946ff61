// TRY(result) is the value of a result that is ok, and otherwise returns its error from the
// enclosing function. A result type takes part by having ok(), ErrorOf() and ValueOf().
#pragma once

#include <utility>

#include "absl/status/statusor.h"

namespace cairn {

inline absl::Status ErrorOf(const absl::Status& status) { return status; }
inline void ValueOf(const absl::Status&) {}

template <typename T>
absl::Status ErrorOf(const absl::StatusOr<T>& result) {
  return result.status();
}
template <typename T>
T ValueOf(absl::StatusOr<T>& result) {
  return *std::move(result);
}

}  // namespace cairn

#define TRY(...)                                                   \
  __extension__({                                                  \
    auto&& tried_ = (__VA_ARGS__);                                 \
    if (__builtin_expect(!tried_.ok(), 0)) return ErrorOf(tried_); \
    ValueOf(tried_);                                               \
  })
