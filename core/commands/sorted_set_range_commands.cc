// The sorted-set commands that go by a range of ranks, scores or names. Each range becomes positions.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "core/commands/families.h"
#include "core/commands/index_range.h"
#include "core/commands/member_commands.h"
#include "core/commands/numbers.h"
#include "core/types/destination.h"
#include "core/types/sorted_set.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

enum class By : uint8_t { kRank, kScore, kName };

// Looser than a score: it may be empty, begin with spaces, or lie outside the range of a double.
Result<double> ToScoreBound(std::string_view text) {
  if (const Result<double> strict = ToDouble(text); strict.ok()) return strict;
  const std::string terminated(text);
  char* end = nullptr;
  const double bound = std::strtod(terminated.c_str(), &end);
  if (*end != '\0' || std::isnan(bound)) return Error("ERR min or max is not a float");
  return bound;
}

Result<ScoreCut> ToScoreCut(std::string_view text, bool is_upper) {
  const bool exclusive = text.starts_with('(');
  return ScoreCut{TRY(ToScoreBound(text.substr(exclusive ? 1 : 0))), exclusive != is_upper};
}

Result<NameCut> ToNameCut(std::string_view text, bool is_upper) {
  if (text == "-" || text == "+") return NameCut{.after = text == "+"};
  const bool exclusive = text.starts_with('(');
  if (!exclusive && !text.starts_with('[')) return Error("ERR min or max not valid string range item");
  return NameCut{text.substr(1), exclusive != is_upper};
}

class Range {
 public:
  // Backwards, ranks count from the highest score, and other bounds come upper first.
  static Result<Range> Parse(By by, std::string_view from, std::string_view to, bool backwards = false) {
    if (by == By::kRank) {
      const int64_t start = TRY(ToInt64(from));
      const int64_t stop = TRY(ToInt64(to));
      return backwards ? Range(~stop, ~start) : Range(start, stop);
    }
    if (backwards) std::swap(from, to);
    if (by == By::kScore) return Range(TRY(ToScoreCut(from, false)), TRY(ToScoreCut(to, true)));
    return Range(TRY(ToNameCut(from, false)), TRY(ToNameCut(to, true)));
  }

  IndexRange In(const Collection& set) const {
    return std::visit([&](const auto& bounds) { return Between(set, bounds.first, bounds.second); }, bounds_);
  }

 private:
  template <typename Bound>
  using Bounds = std::pair<Bound, Bound>;

  template <typename Bound>
  Range(Bound lower, Bound upper) : bounds_(Bounds<Bound>(lower, upper)) {}

  static IndexRange Between(const Collection& set, int64_t start, int64_t stop) {
    return ClampRange(start, stop, set.size());
  }
  template <typename Cut>
  static IndexRange Between(const Collection& set, const Cut& lower, const Cut& upper) {
    const size_t first = PositionOf(set, lower);
    return {first, std::max(first, PositionOf(set, upper)) - first};
  }

  std::variant<Bounds<int64_t>, Bounds<ScoreCut>, Bounds<NameCut>> bounds_;
};

// What a command's name leaves open, its options may choose.
struct Query {
  // Reads "from to [option ...]".
  Result<Range> Parse(Args args, bool stores) {
    const std::span<const std::string_view> bounds = args.Next(2);
    while (!args.empty()) {
      if (!stores && args.Take("WITHSCORES")) {
        with_scores = true;
      } else if (args.Take("LIMIT", 2)) {
        offset = TRY(args.Int64());
        limit = TRY(args.Int64());
      } else if (!backwards && args.Take("REV")) {
        backwards = true;
      } else if (!by && args.Take("BYSCORE")) {
        by = By::kScore;
      } else if (!by && args.Take("BYLEX")) {
        by = By::kName;
      } else {
        return kSyntaxError;
      }
    }
    if (by.value_or(By::kRank) == By::kRank) {
      if (limit != -1) {
        return Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
      }
      offset = 0;
    }
    if (with_scores && by == By::kName) {
      return Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
    }
    return Range::Parse(by.value_or(By::kRank), bounds[0], bounds[1], backwards.value_or(false));
  }

  // A negative offset skips everything, and a negative limit is none.
  size_t CountIn(IndexRange range) const {
    return std::min<size_t>(range.count - std::min<size_t>(offset, range.count), limit);
  }

  template <typename Visit>
  void Walk(const Collection& set, IndexRange range, const Visit& visit) const {
    if (backwards.value_or(false)) {
      return set.Walk(range.end() - 1 - offset, CountIn(range), Direction::kBackward, visit);
    }
    set.Walk(range.first + offset, CountIn(range), Direction::kForward, visit);
  }

  std::optional<By> by;
  std::optional<bool> backwards;
  bool with_scores = false;
  int64_t offset = 0;
  int64_t limit = -1;
};

Status ReplyWithRange(Query query, Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const Range range = TRY(query.Parse(args, /*stores=*/false));
  const Collection set = TRY(OpenSortedSet(store, name));
  const IndexRange positions = range.In(set);
  const ItemWriter write(reply, query.with_scores ? ItemWriter::With::kScore : ItemWriter::With::kNothing);
  write.Begin(query.CountIn(positions));
  query.Walk(set, positions, [&](const Item& member) {
    write(member);
    return !reply.overflowed();
  });
  return {};
}

Status ReadRange(Args args, Transaction& store, Reply& reply) {
  return ReplyWithRange({}, args, store, reply);
}

template <By kBy, Direction kDirection>
Status ReadRangeBy(Args args, Transaction& store, Reply& reply) {
  return ReplyWithRange({.by = kBy, .backwards = kDirection == Direction::kBackward}, args, store, reply);
}

Status StoreRange(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const std::span<const std::string_view> source = args.Next(1);
  Query query;
  const Range range = TRY(query.Parse(args, /*stores=*/true));
  const Collection set = TRY(OpenSortedSet(store, source.front()));
  Destination destination(store, name, Type::kSortedSet, source);
  query.Walk(set, range.In(set), [&](const Item& member) { destination.Add(member); });
  reply.Integer(destination.Finish("zrangestore"));
  return {};
}

template <By kBy>
Status CountRange(Args args, Transaction& store, Reply& reply) {
  const Range range = TRY(Range::Parse(kBy, args[1], args[2]));
  reply.Integer(static_cast<int64_t>(range.In(TRY(OpenSortedSet(store, args[0]))).count));
  return {};
}

template <By kBy>
Status RemoveRange(Args args, Transaction& store, Reply& reply) {
  constexpr std::string_view kEvents[] = {"zremrangebyrank", "zremrangebyscore", "zremrangebylex"};
  const Range range = TRY(Range::Parse(kBy, args[1], args[2]));
  Collection set = TRY(OpenSortedSet(store, args[0]));
  const IndexRange positions = range.In(set);
  set.EraseRange(positions.first, positions.count);
  if (positions.count > 0) set.Notify(kEvents[static_cast<size_t>(kBy)]);
  reply.Integer(static_cast<int64_t>(positions.count));
  return {};
}

constexpr Command kCommands[] = {
    {.name = "zrange",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = ReadRange,
     .syntax = "key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
     .summary = "Lists the members in a range of ranks, scores or names."},
    {.name = "zrevrange",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = ReadRangeBy<By::kRank, Direction::kBackward>,
     .syntax = "key start stop [WITHSCORES]",
     .summary = "Lists the members in a range of ranks, highest first."},
    {.name = "zrangebyscore",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = ReadRangeBy<By::kScore, Direction::kForward>,
     .syntax = "key min max [WITHSCORES] [LIMIT offset count]",
     .summary = "Lists the members in a range of scores."},
    {.name = "zrevrangebyscore",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = ReadRangeBy<By::kScore, Direction::kBackward>,
     .syntax = "key max min [WITHSCORES] [LIMIT offset count]",
     .summary = "Lists the members in a range of scores, highest first."},
    {.name = "zrangebylex",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = ReadRangeBy<By::kName, Direction::kForward>,
     .syntax = "key min max [LIMIT offset count]",
     .summary = "Lists the members in a range of names."},
    {.name = "zrevrangebylex",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = ReadRangeBy<By::kName, Direction::kBackward>,
     .syntax = "key max min [LIMIT offset count]",
     .summary = "Lists the members in a range of names, last first."},
    {.name = "zrangestore",
     .arity = -5,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kOW | kUpdate), Keys::At(2, kRO | kAccess)},
     .run = StoreRange,
     .syntax = "dst src min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]",
     .summary = "Stores the members in a range of ranks, scores or names."},
    {.name = "zcount",
     .arity = 4,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = CountRange<By::kScore>,
     .syntax = "key min max",
     .summary = "Counts the members in a range of scores."},
    {.name = "zlexcount",
     .arity = 4,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = CountRange<By::kName>,
     .syntax = "key min max",
     .summary = "Counts the members in a range of names."},
    {.name = "zremrangebyrank",
     .arity = 4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = RemoveRange<By::kRank>,
     .syntax = "key start stop",
     .summary = "Removes the members in a range of ranks."},
    {.name = "zremrangebyscore",
     .arity = 4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = RemoveRange<By::kScore>,
     .syntax = "key min max",
     .summary = "Removes the members in a range of scores."},
    {.name = "zremrangebylex",
     .arity = 4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = RemoveRange<By::kName>,
     .syntax = "key min max",
     .summary = "Removes the members in a range of names."},
};

}  // namespace

Family SortedSetRangeCommands() { return {"sorted-set", category::kSortedSet, kCommands}; }

}  // namespace cairn
