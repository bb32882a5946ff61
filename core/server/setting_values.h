// How each kind of setting is read and shown, with Redis's words for a value that does not fit.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/server/config.h"

namespace cairn {

absl::StatusOr<bool> ParseYesNo(std::string_view text);
absl::StatusOr<int64_t> ParseBounded(std::string_view text, int64_t least, int64_t most);
// With an optional unit: k, m and g are powers of 1000, and kb, mb and gb of 1024.
absl::StatusOr<uint64_t> ParseBytes(std::string_view text, uint64_t least = 0);
// The position of `text` among `names`, in any letter case.
absl::StatusOr<size_t> ParseChoice(std::string_view text, std::span<const std::string_view> names);
absl::StatusOr<std::vector<double>> ParsePercentiles(std::string_view text);
// Classes that `text` does not name keep their limits.
absl::StatusOr<OutputLimits> ParseOutputLimits(std::string_view text, OutputLimits limits);
std::string ShowOutputLimits(const OutputLimits& limits);

}  // namespace cairn
