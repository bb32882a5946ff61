// Settings from the command line, spelled as for redis-server: --name value [value ...].
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/server/config.h"

namespace cairn {

absl::StatusOr<Config> ParseCommandLine(std::span<const std::string_view> arguments);
std::string HelpText(std::string_view program);

}  // namespace cairn
