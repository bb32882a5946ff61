// A range of names, and how to read it, as a command's arguments give them.
#pragma once

#include "core/commands/args.h"
#include "core/pages/byte_range.h"
#include "core/pages/tree_node.h"

namespace cairn {

// Takes "min max" or "PREFIX prefix".
Result<ByteRange> ToByteRange(std::string_view first, std::string_view second);

struct RangeQuery {
  enum class Of : uint8_t { kKeys, kFields };

  // range [AFTER name] [REV] [LIMIT count], and for fields [NOVALUES].
  static Result<RangeQuery> Parse(Args args, Of subject);

  ByteRange range;  // Without what AFTER passes over.
  Direction direction = Direction::kForward;
  size_t limit = SIZE_MAX;
  bool no_values = false;
};

}  // namespace cairn
