#include "io/system_error.h"

#include <fmt/core.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace cairn::io {

absl::Status SystemError(int number, std::string_view action, std::string_view subject) {
  const std::string message =
      fmt::format("{} {}: {}", action, subject, std::generic_category().message(number));
  switch (number) {
    case ENOSPC:
    case EDQUOT: return absl::ResourceExhaustedError(message);
    case ENOENT:
    case EADDRNOTAVAIL:
    case EAFNOSUPPORT: return absl::NotFoundError(message);
    default: return absl::InternalError(message);
  }
}

}  // namespace cairn::io
