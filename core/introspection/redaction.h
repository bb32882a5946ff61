// Keeps passwords out of MONITOR and the slow log.
#pragma once

#include <string_view>
#include <vector>

#include "core/server/request.h"

namespace cairn {

// A valid request's words, with "(redacted)" in place of each secret.
std::vector<std::string_view> Redacted(const Request& request);

}  // namespace cairn
