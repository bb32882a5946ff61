#include "core/commands/scan_options.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "core/commands/numbers.h"

namespace cairn {

Result<uint64_t> ToCursor(std::string_view text) {
  const char* digits = std::find_if_not(text.begin(), text.end(), absl::ascii_isspace);
  if (digits != text.end() && *digits == '+') ++digits;
  uint64_t cursor = 0;
  const auto [end, error] = std::from_chars(digits, text.end(), cursor);
  if (error != std::errc() || end != text.end()) return Error("ERR invalid cursor");
  return cursor;
}

Result<ScanOptions> ScanOptions::Parse(Args args, Of subject) {
  ScanOptions options;
  while (!args.empty()) {
    if (args.Take("COUNT", 1)) {
      const int64_t count = TRY(args.Int64());
      if (count < 1) return kSyntaxError;
      options.count = count;
    } else if (args.Take("MATCH", 1)) {
      options.pattern = args.Next();
    } else if (subject == Of::kKeys && args.Take("TYPE", 1)) {
      options.type = args.Next();
    } else if (args.Take("NOVALUES")) {
      if (subject != Of::kFields) return Error("ERR NOVALUES option can only be used in HSCAN");
      options.no_values = true;
    } else {
      return kSyntaxError;
    }
  }
  return options;
}

void FinishScanReply(resp::Reply& reply, resp::Reply::Mark start, uint64_t cursor, size_t elements) {
  reply.ArrayAt(start, elements);
  reply.BulkAt(start, IntegerText(cursor).view());
  reply.ArrayAt(start, 2);
}

}  // namespace cairn
