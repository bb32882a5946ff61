// What SCAN, SSCAN, HSCAN and ZSCAN have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/commands/args.h"
#include "core/types/glob.h"
#include "resp/reply.h"

namespace cairn {

Result<uint64_t> ToCursor(std::string_view text);

struct ScanOptions {
  // Only keys have TYPE, and only fields have NOVALUES.
  enum class Of : uint8_t { kKeys, kMembers, kFields };

  // Reads the arguments after the cursor.
  static Result<ScanOptions> Parse(Args args, Of subject);

  bool Matches(std::string_view name) const { return !pattern || GlobMatches(*pattern, name); }

  std::optional<std::string_view> pattern;
  size_t count = 10;
  std::optional<std::string_view> type;
  bool no_values = false;
};

// Completes a reply whose `elements` were written after `start`, by putting the cursor before them.
void FinishScanReply(resp::Reply& reply, resp::Reply::Mark start, uint64_t cursor, size_t elements);

}  // namespace cairn
