// Settings from the command line, spelled as for redis-server: [file] [--name value [value ...]] ...
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/server/config.h"

namespace cairn {

// Reads the file, or for "-" standard input, and then the flags.
absl::StatusOr<Config> ParseCommandLine(std::span<const std::string_view> arguments);
// Of the common settings, or of all that have an effect.
std::string HelpText(std::string_view program, bool all);

}  // namespace cairn
