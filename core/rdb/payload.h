// What DUMP gives and RESTORE takes: some RDB, then the format's version and a checksum.
#pragma once

#include <string_view>

#include "core/rdb/output.h"
#include "core/store/result.h"

namespace cairn::rdb {

struct Payload {
  static Result<Payload> Open(std::string_view bytes);
  // Makes what has been written a payload.
  static std::string_view Seal(Output& out);

  std::string_view body;
  FormatVersion version = 0;
};

}  // namespace cairn::rdb
