// Turns the error numbers of system calls into statuses.
#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace cairn::io {

// "<action> <subject>: <reason>", with the status code that the error number stands for.
absl::Status SystemError(int number, std::string_view action, std::string_view subject);

}  // namespace cairn::io
