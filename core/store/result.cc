#include "core/store/result.h"

namespace cairn {

std::string& Error::formatted() {
  thread_local std::string text;
  return text;
}

Error Error::VFormat(fmt::string_view format, fmt::format_args values) {
  std::string& text = formatted() = fmt::vformat(format, values);
  // As in Redis, line breaks that a quoted argument leaves at the end are dropped.
  text.erase(text.find_last_not_of("\r\n") + 1);
  return {Unchecked(), nullptr};
}

}  // namespace cairn
