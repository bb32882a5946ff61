// Lists by position and by value. What happens at their ends is in list_end_commands.cc.
#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "core/commands/families.h"
#include "core/commands/index_range.h"
#include "core/commands/numbers.h"
#include "core/types/list.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

// Visits the positions that hold `value`, among the `reach` nearest to `from`, until `visit` returns false.
template <typename Visit>
void ForEachMatch(const Collection& list, std::string_view value, End from, size_t reach,
                  const Visit& visit) {
  const size_t size = list.size();
  size_t distance = 0;
  WalkFrom(list, from, reach, [&](const Item& item) {
    const size_t position = from == End::kLeft ? distance : size - 1 - distance;
    ++distance;
    return item.value != value || visit(position);
  });
}

Status LLen(Args args, Transaction& store, Reply& reply) {
  reply.Integer(static_cast<int64_t>(TRY(OpenList(store, args.Next())).size()));
  return {};
}

Status LIndex(Args args, Transaction& store, Reply& reply) {
  const Collection list = TRY(OpenList(store, args.Next()));
  const int64_t index = list.exists() ? TRY(args.Int64()) : 0;
  const std::optional<size_t> position = ResolveIndex(index, list.size());
  position ? reply.Bulk(list.At(*position).value) : reply.Null();
  return {};
}

Status LSet(Args args, Transaction& store, Reply& reply) {
  Collection list = TRY(OpenList(store, args.Next()));
  if (!list.exists()) return kNoSuchKey;
  // Redis reads only the low 32 bits of this index.
  const auto index = static_cast<int32_t>(TRY(args.Int64()));
  const std::optional<size_t> position = ResolveIndex(index, list.size());
  if (!position) return Error("ERR index out of range");
  list.ReplaceAt(*position, args.Next());
  list.Notify("lset");
  reply.Ok();
  return {};
}

Status LRange(Args args, Transaction& store, Reply& reply) {
  const int64_t start = TRY(ToInt64(args[1]));
  const int64_t stop = TRY(ToInt64(args[2]));
  const Collection list = TRY(OpenList(store, args[0]));
  const IndexRange range = ClampRange(start, stop, list.size());
  reply.Array(range.count);
  list.Walk(range.first, range.count, Direction::kForward, ValueWriter(reply));
  return {};
}

Status LTrim(Args args, Transaction& store, Reply& reply) {
  const int64_t start = TRY(ToInt64(args[1]));
  const int64_t stop = TRY(ToInt64(args[2]));
  Collection list = TRY(OpenList(store, args[0]));
  if (list.exists()) {
    const IndexRange kept = ClampRange(start, stop, list.size());
    // Redis counts it as a write even then, which ends a WATCH.
    if (kept.count == list.size()) list.key().SetDeadline(list.key().deadline());
    list.EraseRange(kept.end(), list.size() - kept.end());
    list.EraseRange(0, kept.first);
    list.Notify("ltrim");
  }
  reply.Ok();
  return {};
}

Status LInsert(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const bool after = args.Take("AFTER");
  if (!after && !args.Take("BEFORE")) return kSyntaxError;
  Collection list = TRY(OpenList(store, name));
  std::optional<size_t> pivot;
  ForEachMatch(list, args.Next(), End::kLeft, list.size(), [&](size_t position) {
    pivot = position;
    return false;
  });
  if (!pivot) {
    reply.Integer(list.exists() ? -1 : 0);
    return {};
  }
  list.InsertAt(*pivot + (after ? 1 : 0), args.Next());
  list.Notify("linsert");
  reply.Integer(static_cast<int64_t>(list.size()));
  return {};
}

Status LRem(Args args, Transaction& store, Reply& reply) {
  const int64_t limit = TRY(ToNegatable(args[1]));
  Collection list = TRY(OpenList(store, args[0]));
  const End from = limit < 0 ? End::kRight : End::kLeft;
  std::vector<IndexRange> runs;
  int64_t matches = 0;
  ForEachMatch(list, args[2], from, list.size(), [&](size_t position) {
    if (runs.empty() || (position != runs.back().end() && position + 1 != runs.back().first)) {
      runs.push_back({position, 0});
    }
    runs.back() = {std::min(runs.back().first, position), runs.back().count + 1};
    return ++matches != std::abs(limit);
  });
  // From the right, so that no erasure moves a run that is still to go.
  if (from == End::kLeft) std::reverse(runs.begin(), runs.end());
  for (const IndexRange& run : runs) list.EraseRange(run.first, run.count);
  if (matches > 0) list.Notify("lrem");
  reply.Integer(matches);
  return {};
}

Status LPos(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const std::string_view value = args.Next();
  int64_t rank = 1;
  std::optional<size_t> count;
  size_t reach = 0;
  while (!args.empty()) {
    if (args.Take("RANK", 1)) {
      rank = TRY(ToNegatable(args.Next()));
      if (rank == 0) {
        return Error(
            "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use "
            "negative to start from the end of the list");
      }
    } else if (args.Take("COUNT", 1)) {
      count = TRY(args.AtLeast(0, Error("ERR COUNT can't be negative")));
    } else if (args.Take("MAXLEN", 1)) {
      reach = TRY(args.AtLeast(0, Error("ERR MAXLEN can't be negative")));
    } else {
      return kSyntaxError;
    }
  }
  const Collection list = TRY(OpenList(store, name));
  const Reply::Mark start = reply.mark();
  int64_t to_skip = std::abs(rank) - 1;
  size_t found = 0;
  ForEachMatch(list, value, rank < 0 ? End::kRight : End::kLeft, reach == 0 ? list.size() : reach,
               [&](size_t position) {
                 if (to_skip-- > 0) return true;
                 reply.Integer(static_cast<int64_t>(position));
                 return ++found != count.value_or(1);
               });
  if (count) {
    reply.ArrayAt(start, found);
  } else if (found == 0) {
    reply.Null();
  }
  return {};
}

constexpr Command kCommands[] = {
    {.name = "lindex",
     .arity = 3,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = LIndex,
     .syntax = "key index",
     .summary = "Reads the element at a position."},
    {.name = "linsert",
     .arity = 5,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRW | kInsert)},
     .run = LInsert,
     .syntax = "key <BEFORE | AFTER> pivot element",
     .summary = "Puts an element next to the first that equals another."},
    {.name = "llen",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO)},
     .run = LLen,
     .syntax = "key",
     .summary = "Counts a list's elements."},
    {.name = "lpos",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = LPos,
     .syntax = "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
     .summary = "Finds the positions of an element."},
    {.name = "lrange",
     .arity = 4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = LRange,
     .syntax = "key start stop",
     .summary = "Reads the elements between two positions."},
    {.name = "lrem",
     .arity = 4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = LRem,
     .syntax = "key count element",
     .summary = "Removes elements that equal a value."},
    {.name = "lset",
     .arity = 4,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = LSet,
     .syntax = "key index element",
     .summary = "Replaces the element at a position."},
    {.name = "ltrim",
     .arity = 4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = LTrim,
     .syntax = "key start stop",
     .summary = "Keeps only the elements between two positions."},
};

}  // namespace

Family ListCommands() { return {"list", category::kList, kCommands}; }

}  // namespace cairn
