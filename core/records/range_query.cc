#include "core/records/range_query.h"

namespace cairn {
namespace {

// The least name beyond the bound, or nothing if no name is.
Result<std::optional<std::string>> CutAt(std::string_view bound, bool is_upper) {
  if (bound == "+") return std::nullopt;
  if (bound == "-") return std::string();
  if (!bound.starts_with('[') && !bound.starts_with('('))
    return Error("ERR min or max not valid string range item");
  return bound.starts_with('[') == is_upper ? ByteRange::After(bound.substr(1))
                                            : std::string(bound.substr(1));
}

}  // namespace

Result<ByteRange> ToByteRange(std::string_view first, std::string_view second) {
  if (IsWord(first, "PREFIX")) return ByteRange::Prefixed(second);
  std::optional<std::string> from = TRY(CutAt(first, /*is_upper=*/false));
  std::optional<std::string> to = TRY(CutAt(second, /*is_upper=*/true));
  return from ? ByteRange{*std::move(from), std::move(to)} : ByteRange{.to = ""};
}

Result<RangeQuery> RangeQuery::Parse(Args args, Of subject) {
  RangeQuery query{.range = TRY(ToByteRange(args[0], args[1]))};
  args.Next(2);
  std::optional<std::string_view> after;
  while (!args.empty()) {
    if (args.Take("AFTER", 1)) {
      after = args.Next();
    } else if (args.Take("REV")) {
      query.direction = Direction::kBackward;
    } else if (args.Take("LIMIT", 1)) {
      query.limit = TRY(args.AtLeast(0, Error("ERR LIMIT must be a whole number that is not negative")));
    } else if (subject == Of::kFields && args.Take("NOVALUES")) {
      query.no_values = true;
    } else {
      return kSyntaxError;
    }
  }
  if (after)
    query.direction == Direction::kForward ? query.range.RaiseFrom(ByteRange::After(*after))
                                           : query.range.LowerTo(*after);
  if (query.limit == 0) query.range.to = "";
  return query;
}

}  // namespace cairn
