#include "core/store/result.h"

namespace cairn {

std::string& Error::formatted() {
  thread_local std::string text;
  return text;
}

Error Error::VFormat(fmt::string_view format, fmt::format_args values) {
  formatted() = fmt::vformat(format, values);
  return {Unchecked(), nullptr};
}

}  // namespace cairn
