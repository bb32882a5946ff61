// The sorted-set commands that go by member, and those that pop.
#include <algorithm>
#include <optional>
#include <span>

#include "absl/container/inlined_vector.h"
#include "core/commands/deadlines.h"
#include "core/commands/families.h"
#include "core/commands/member_commands.h"
#include "core/commands/multi_pop.h"
#include "core/commands/numbers.h"
#include "core/types/sorted_set.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

void ReplyWithScore(std::optional<double> score, Reply& reply) {
  score ? reply.Double(*score) : reply.Null();
}

struct AddOptions {
  bool Take(Args& args) {
    // Every score that is not infinite begins below the letters.
    if (args.empty() || args[0].empty() || args[0].front() < 'A') return false;
    if (args.Take("NX")) return rule.only_new = true;
    if (args.Take("XX")) return rule.only_existing = true;
    if (args.Take("GT")) return rule.only_greater = true;
    if (args.Take("LT")) return rule.only_less = true;
    if (args.Take("CH")) return counts_changes = true;
    if (args.Take("INCR")) return increments = true;
    return false;
  }

  ScoreRule rule;
  bool counts_changes = false;
  bool increments = false;
};

Status AddPairs(AddOptions options, Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  while (options.Take(args)) {
  }
  const ScoreRule& rule = options.rule;
  if (args.empty() || args.size() % 2 != 0) return kSyntaxError;
  if (rule.only_new && rule.only_existing)
    return Error("ERR XX and NX options at the same time are not compatible");
  if (rule.only_new + rule.only_greater + rule.only_less > 1) {
    return Error("ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (options.increments && args.size() > 2)
    return Error("ERR INCR option supports a single increment-element pair");
  absl::InlinedVector<double, 16> scores;
  for (size_t i = 0; i < args.size(); i += 2) scores.push_back(TRY(ToDouble(args[i])));

  Collection set = TRY(OpenSortedSet(store, name));
  ScoreWriter writer(set, rule);
  if (options.increments) {
    ReplyWithScore(TRY(writer.Increment(args[1], scores[0])), reply);
  } else {
    for (size_t i = 0; i < scores.size(); ++i) writer.Set(args[2 * i + 1], scores[i]);
    reply.Integer(options.counts_changes ? writer.changed() : writer.added());
  }
  if (writer.changed() > 0) set.Notify(options.increments ? "zincr" : "zadd");
  return {};
}

template <bool kIncrements>
Status Add(Args args, Transaction& store, Reply& reply) {
  return AddPairs({.increments = kIncrements}, args, store, reply);
}

Status Remove(Args args, Transaction& store, Reply& reply) {
  Collection set = TRY(OpenSortedSet(store, args.Next()));
  EraseNamed(set, args, "zrem", reply);
  return {};
}

template <bool kMany>
Status Score(Args args, Transaction& store, Reply& reply) {
  const Collection set = TRY(OpenSortedSet(store, args.Next()));
  if (kMany) reply.Array(args.size());
  for (const std::string_view member : args.rest()) ReplyWithScore(FindScore(set, member), reply);
  return {};
}

template <Direction kDirection>
Status Rank(Args args, Transaction& store, Reply& reply) {
  constexpr bool kForward = kDirection == Direction::kForward;
  if (args.size() > 3) return WrongArity(kForward ? "zrank" : "zrevrank");
  const bool with_score = args.size() == 3;
  if (with_score && !IsWord(args[2], "WITHSCORE")) return kSyntaxError;
  const Collection set = TRY(OpenSortedSet(store, args[0]));
  const std::optional<double> score = FindScore(set, args[1]);
  if (!score) {
    with_score ? reply.NullArray() : reply.Null();
    return {};
  }
  const size_t position = set.LowerBound({EncodedScore(*score).rank(), args[1]});
  if (with_score) reply.Array(2);
  reply.Integer(static_cast<int64_t>(kForward ? position : set.size() - 1 - position));
  if (with_score) reply.Double(*score);
  return {};
}

Status RandomMember(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const RandomPicks picks = TRY(RandomPicks::Parse(args, "WITHSCORES", ItemWriter::With::kScore));
  picks.ReplyFrom(TRY(OpenSortedSet(store, name)), reply);
  return {};
}

enum class End : uint8_t { kMin, kMax };

// Writes each member and its score, as a pair or side by side. The set has that many.
void PopInto(Collection& set, End end, size_t count, bool paired, Reply& reply) {
  if (count == 0) return;
  const bool lowest = end == End::kMin;
  const size_t size = set.size();
  set.Walk(lowest ? 0 : size - 1, count, lowest ? Direction::kForward : Direction::kBackward,
           [&](const Item& member) {
             if (paired) reply.Array(2);
             reply.Bulk(member.key);
             reply.Double(ScoreOf(member));
           });
  if (reply.overflowed()) return;
  set.EraseRange(lowest ? 0 : size - count, count);
  set.Notify(lowest ? "zpopmin" : "zpopmax");
}

template <End kEnd>
Status Pop(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  if (args.size() > 1) return kSyntaxError;
  const bool paired = !args.empty() && reply.resp3();
  const size_t wanted = args.empty() ? 1 : TRY(args.AtLeast(0, kNotPositive));
  Collection set = TRY(OpenSortedSet(store, name));
  const size_t count = std::min(wanted, set.size());
  reply.Array(paired ? count : 2 * count);
  PopInto(set, kEnd, count, paired, reply);
  return {};
}

// The first of these sorted sets that exists. If none does, it writes the reply for that, and with a
// time-out it offers to wait.
Result<std::optional<Collection>> FirstToPop(std::span<const std::string_view> names,
                                             std::optional<int64_t> timeout_millis, Transaction& store,
                                             Reply& reply) {
  for (const std::string_view name : names) {
    const Collection set = TRY(OpenSortedSet(store, name));
    if (set.exists()) return set;
  }
  if (timeout_millis)
    store.OfferToBlock({.keys = names, .type = Type::kSortedSet, .timeout_millis = *timeout_millis});
  reply.NullArray();
  return std::nullopt;
}

template <End kEnd>
Status BlockingPop(Args args, Transaction& store, Reply& reply) {
  const std::span<const std::string_view> names = args.Next(args.size() - 1);
  const int64_t timeout_millis = TRY(TimeoutFromSeconds(args.Next(), store.now()));
  std::optional<Collection> set = TRY(FirstToPop(names, timeout_millis, store, reply));
  if (!set) return {};
  reply.Array(3);
  reply.Bulk(set->key().name());
  PopInto(*set, kEnd, 1, /*paired=*/false, reply);
  return {};
}

template <bool kBlocks>
Status PopMany(Args args, Transaction& store, Reply& reply) {
  const std::string_view timeout = kBlocks ? args.Next() : "";
  const MultiPop pop = TRY(MultiPop::Parse(args, "MIN", "MAX"));
  std::optional<int64_t> timeout_millis;
  if (kBlocks) timeout_millis = TRY(TimeoutFromSeconds(timeout, store.now()));
  std::optional<Collection> set = TRY(FirstToPop(pop.keys, timeout_millis, store, reply));
  if (!set) return {};
  const size_t count = std::min(pop.count, set->size());
  reply.Array(2);
  reply.Bulk(set->key().name());
  reply.Array(count);
  PopInto(*set, pop.from_front ? End::kMin : End::kMax, count, /*paired=*/true, reply);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "zadd",
     .arity = -4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .item = 3,
     .run = Add<false>,
     .syntax = "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
     .summary = "Adds members to a sorted set, or changes their scores."},
    {.name = "zincrby",
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .item = 3,
     .run = Add<true>,
     .syntax = "key increment member",
     .summary = "Adds to a member's score."},
    {.name = "zrem",
     .arity = -3,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .item = 2,
     .run = Remove,
     .syntax = "key member [member ...]",
     .summary = "Removes members from a sorted set."},
    {.name = "zcard",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO)},
     .run = CountMembers<Type::kSortedSet>,
     .syntax = "key",
     .summary = "Counts a sorted set's members."},
    {.name = "zscore",
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = Score<false>,
     .syntax = "key member",
     .summary = "Reads a member's score."},
    {.name = "zmscore",
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = Score<true>,
     .syntax = "key member [member ...]",
     .summary = "Reads several members' scores."},
    {.name = "zrank",
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = Rank<Direction::kForward>,
     .syntax = "key member [WITHSCORE]",
     .summary = "Tells a member's position from the lowest score."},
    {.name = "zrevrank",
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = Rank<Direction::kBackward>,
     .syntax = "key member [WITHSCORE]",
     .summary = "Tells a member's position from the highest score."},
    {.name = "zrandmember",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = RandomMember,
     .syntax = "key [count [WITHSCORES]]",
     .summary = "Picks random members of a sorted set."},
    {.name = "zscan",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = ScanMembers<Type::kSortedSet>,
     .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Walks a sorted set in steps."},
    {.name = "zpopmin",
     .arity = -2,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kAccess | kDelete)},
     .run = Pop<End::kMin>,
     .syntax = "key [count]",
     .summary = "Takes out the members with the lowest scores."},
    {.name = "zpopmax",
     .arity = -2,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kAccess | kDelete)},
     .run = Pop<End::kMax>,
     .syntax = "key [count]",
     .summary = "Takes out the members with the highest scores."},
    {.name = "bzpopmin",
     .arity = -3,
     .flags = kWrite | kBlocking | kFast | kOnlyDeletes,
     .keys = {Keys::Range(1, -2, 1, kRW | kAccess | kDelete)},
     .run = BlockingPop<End::kMin>,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the lowest member of the first sorted set that has one, or waits."},
    {.name = "bzpopmax",
     .arity = -3,
     .flags = kWrite | kBlocking | kFast | kOnlyDeletes,
     .keys = {Keys::Range(1, -2, 1, kRW | kAccess | kDelete)},
     .run = BlockingPop<End::kMax>,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the highest member of the first sorted set that has one, or waits."},
    {.name = "zmpop",
     .arity = -4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::Counted(1, 1, kRW | kAccess | kDelete)},
     .run = PopMany<false>,
     .syntax = "numkeys key [key ...] <MIN | MAX> [COUNT count]",
     .summary = "Takes members from one end of the first sorted set that has any."},
    {.name = "bzmpop",
     .arity = -5,
     .flags = kWrite | kBlocking | kOnlyDeletes,
     .keys = {Keys::Counted(2, 1, kRW | kAccess | kDelete)},
     .run = PopMany<true>,
     .syntax = "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]",
     .summary = "Takes members from one end of the first sorted set that has any, or waits."},
};

}  // namespace

Family SortedSetCommands() { return {"sorted-set", category::kSortedSet, kCommands}; }

}  // namespace cairn
