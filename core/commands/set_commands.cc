#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/commands/families.h"
#include "core/commands/member_commands.h"
#include "core/commands/numbers.h"
#include "core/types/destination.h"
#include "core/types/sample.h"
#include "core/types/set_algebra.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Result<Collection> OpenSet(Transaction& store, std::string_view name) {
  return Collection::Open(store, name, Type::kSet);
}

bool IsInteger(std::string_view text) { return resp::ParseInteger(text).has_value(); }

// Putting a member that is there would count as a change.
bool AddMember(Collection& set, std::string_view member) {
  return !set.Find(member) && set.Put({.key = member});
}

void ReplyWithMembers(const Collection& set, Reply& reply) {
  reply.Set(set.size());
  set.ForEach([&](const Item& member) {
    reply.Bulk(member.key);
    return !reply.overflowed();
  });
}

Status Add(Args args, Transaction& store, Reply& reply) {
  Collection set = TRY(OpenSet(store, args.Next()));
  int64_t added = 0;
  if (!set.exists() && args.size() > 1 && std::all_of(args.rest().begin(), args.rest().end(), IsInteger)) {
    // Each would otherwise be sorted into its place alone.
    std::vector<Item> members;
    members.reserve(args.size());
    for (const std::string_view member : args.rest()) members.push_back({.key = member});
    set.AddAll(members);
    added = static_cast<int64_t>(set.size());
  } else {
    for (const std::string_view member : args.rest()) added += AddMember(set, member) ? 1 : 0;
  }
  if (added > 0) set.Notify("sadd");
  reply.Integer(added);
  return {};
}

Status Remove(Args args, Transaction& store, Reply& reply) {
  Collection set = TRY(OpenSet(store, args.Next()));
  EraseNamed(set, args, "srem", reply);
  return {};
}

Status Members(Args args, Transaction& store, Reply& reply) {
  ReplyWithMembers(TRY(OpenSet(store, args.Next())), reply);
  return {};
}

template <bool kMany>
Status IsMember(Args args, Transaction& store, Reply& reply) {
  const Collection set = TRY(OpenSet(store, args.Next()));
  if (kMany) reply.Array(args.size());
  for (const std::string_view member : args.rest()) reply.Integer(set.Find(member) ? 1 : 0);
  return {};
}

Status Move(Args args, Transaction& store, Reply& reply) {
  const std::string_view member = args[2];
  Collection source = TRY(OpenSet(store, args[0]));
  if (!source.exists()) {
    reply.Integer(0);
    return {};
  }
  Collection target = TRY(OpenSet(store, args[1]));
  const bool found = source.Find(member).has_value();
  if (found && args[0] != args[1]) {
    const bool is_new = !target.Find(member);
    source.Erase(member);
    source.Notify("srem");
    if (is_new) {
      target.Put({.key = member});
      target.Notify("sadd");
    }
  }
  reply.Integer(found ? 1 : 0);
  return {};
}

Status PopOne(std::string_view name, Transaction& store, Reply& reply) {
  Collection set = TRY(OpenSet(store, name));
  if (!set.exists()) {
    reply.Null();
    return {};
  }
  const size_t position = PickPosition(set);
  reply.Bulk(set.At(position).key);
  if (reply.overflowed()) return {};
  set.EraseRange(position, 1);
  set.Notify("spop");
  return {};
}

Status Pop(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  if (args.empty()) return PopOne(name, store, reply);
  if (args.size() > 1) return kSyntaxError;
  const size_t count = TRY(args.AtLeast(0, kNotPositive));
  Collection set = TRY(OpenSet(store, name));
  if (count == 0 || !set.exists()) {
    reply.Set(0);
    return {};
  }
  if (count >= set.size()) {
    ReplyWithMembers(set, reply);
    if (reply.overflowed()) return {};
    set.key().Delete();
  } else {
    std::vector<std::string> popped;
    PickDistinct(set, count, [&](const Item& member) { popped.emplace_back(member.key); });
    reply.Set(count);
    for (const std::string& member : popped) reply.Bulk(member);
    if (reply.overflowed()) return {};
    for (const std::string& member : popped) set.Erase(member);
  }
  set.Notify("spop");
  return {};
}

Status RandomMember(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const RandomPicks picks = TRY(RandomPicks::Parse(args));
  picks.ReplyFrom(TRY(OpenSet(store, name)), reply);
  return {};
}

using Sets = std::vector<Collection>;
using MemberVisitor = absl::FunctionRef<void(const Item&)>;

Result<Sets> OpenSets(Transaction& store, std::span<const std::string_view> names) {
  Sets sets;
  sets.reserve(names.size());
  for (const std::string_view name : names) sets.push_back(TRY(OpenSet(store, name)));
  return sets;
}

void PutSmallestFirst(Sets& sets) {
  std::stable_sort(sets.begin(), sets.end(),
                   [](const Collection& a, const Collection& b) { return a.size() < b.size(); });
}

void Intersection(Sets& sets, MemberVisitor visit) {
  PutSmallestFirst(sets);
  ForEachInAll(sets, [&](std::span<const Item> member) {
    visit(member.front());
    return true;
  });
}

void Difference(Sets& sets, MemberVisitor visit) { ForEachInFirstOnly(sets, visit); }

// Enough for a destination, which drops repeats itself.
void UnionWithRepeats(Sets& sets, MemberVisitor visit) {
  for (const Collection& set : sets) {
    // A look-up costs less than a write, and is not logged.
    const bool asks_first = &set != &sets.front() && sets.front().is_large_set();
    set.ForEach([&](const Item& member) {
      if (!asks_first || !sets.front().Find(member.key)) visit(member);
    });
  }
}

// Small sets of integers give their union in ascending order, as they give their own members.
void Union(Sets& sets, MemberVisitor visit) {
  if (std::all_of(sets.begin(), sets.end(),
                  [](const Collection& set) { return set.holds_only_integers(); })) {
    std::vector<int64_t> numbers;
    UnionWithRepeats(sets, [&](const Item& member) { numbers.push_back(*resp::ParseInteger(member.key)); });
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    for (const int64_t number : numbers) visit({.key = IntegerText(number).view()});
    return;
  }
  // The largest set is asked instead of being remembered.
  PutSmallestFirst(sets);
  const Collection largest = sets.back();
  sets.pop_back();
  largest.ForEach(visit);
  absl::flat_hash_set<std::string> seen;
  UnionWithRepeats(sets, [&](const Item& member) {
    if (!largest.Find(member.key) && seen.emplace(member.key).second) visit(member);
  });
}

using Operation = void (*)(Sets&, MemberVisitor);

template <Operation kOperation>
Status Combine(Args args, Transaction& store, Reply& reply) {
  Sets sets = TRY(OpenSets(store, args.rest()));
  const Reply::Mark start = reply.mark();
  size_t count = 0;
  kOperation(sets, [&](const Item& member) {
    reply.Bulk(member.key);
    ++count;
  });
  reply.SetAt(start, count);
  return {};
}

Status StoreCombined(Operation operation, std::string_view event, Args args, Transaction& store,
                     Reply& reply) {
  const std::string_view name = args.Next();
  Sets sets = TRY(OpenSets(store, args.rest()));
  Destination destination(store, name, Type::kSet, args.rest());
  operation(sets, [&](const Item& member) { destination.Add(member); });
  reply.Integer(destination.Finish(event));
  return {};
}

Status StoreIntersection(Args args, Transaction& store, Reply& reply) {
  return StoreCombined(Intersection, "sinterstore", args, store, reply);
}

Status StoreUnion(Args args, Transaction& store, Reply& reply) {
  return StoreCombined(UnionWithRepeats, "sunionstore", args, store, reply);
}

Status StoreDifference(Args args, Transaction& store, Reply& reply) {
  return StoreCombined(Difference, "sdiffstore", args, store, reply);
}

Status CountIntersection(Args args, Transaction& store, Reply& reply) {
  const size_t keys = TRY(args.AtLeast(1, Error("ERR numkeys should be greater than 0")));
  if (keys > args.size()) return Error("ERR Number of keys can't be greater than number of args");
  const std::span<const std::string_view> names = args.Next(keys);
  int64_t limit = 0;
  while (args.Take("LIMIT", 1)) limit = TRY(args.AtLeast(0, kNegativeLimit));
  if (!args.empty()) return kSyntaxError;
  Sets sets = TRY(OpenSets(store, names));
  PutSmallestFirst(sets);
  reply.Integer(CountInAll(sets, limit));
  return {};
}

constexpr Command kCommands[] = {
    {.name = "sadd",
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kInsert)},
     .item = 2,
     .run = Add,
     .syntax = "key member [member ...]",
     .summary = "Adds members to a set."},
    {.name = "srem",
     .arity = -3,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .item = 2,
     .run = Remove,
     .syntax = "key member [member ...]",
     .summary = "Removes members from a set."},
    {.name = "scard",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO)},
     .run = CountMembers<Type::kSet>,
     .syntax = "key",
     .summary = "Counts a set's members."},
    {.name = "smembers",
     .arity = 2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Members,
     .syntax = "key",
     .summary = "Lists a set's members."},
    {.name = "sismember",
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO)},
     .item = 2,
     .run = IsMember<false>,
     .syntax = "key member",
     .summary = "Tells whether a set has a member."},
    {.name = "smismember",
     .arity = -3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = IsMember<true>,
     .syntax = "key member [member ...]",
     .summary = "Tells which of several members a set has."},
    {.name = "smove",
     .arity = 4,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kAccess | kDelete), Keys::At(2, kRW | kInsert)},
     .item = 3,
     .run = Move,
     .syntax = "source destination member",
     .summary = "Moves a member from one set to another."},
    {.name = "spop",
     .arity = -2,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kAccess | kDelete)},
     .run = Pop,
     .syntax = "key [count]",
     .summary = "Takes random members out of a set."},
    {.name = "srandmember",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = RandomMember,
     .syntax = "key [count]",
     .summary = "Picks random members of a set."},
    {.name = "sscan",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = ScanMembers<Type::kSet>,
     .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Walks a set in steps."},
    {.name = "sinter",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::Range(1, -1, 1, kRO | kAccess)},
     .run = Combine<Intersection>,
     .syntax = "key [key ...]",
     .summary = "Lists the members that all the sets have."},
    {.name = "sunion",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::Range(1, -1, 1, kRO | kAccess)},
     .run = Combine<Union>,
     .syntax = "key [key ...]",
     .summary = "Lists the members that any of the sets has."},
    {.name = "sdiff",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::Range(1, -1, 1, kRO | kAccess)},
     .run = Combine<Difference>,
     .syntax = "key [key ...]",
     .summary = "Lists the members that only the first set has."},
    {.name = "sinterstore",
     .arity = -3,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kOW | kUpdate), Keys::Range(2, -1, 1, kRO | kAccess)},
     .run = StoreIntersection,
     .syntax = "destination key [key ...]",
     .summary = "Stores the members that all the sets have."},
    {.name = "sunionstore",
     .arity = -3,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kOW | kUpdate), Keys::Range(2, -1, 1, kRO | kAccess)},
     .run = StoreUnion,
     .syntax = "destination key [key ...]",
     .summary = "Stores the members that any of the sets has."},
    {.name = "sdiffstore",
     .arity = -3,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kOW | kUpdate), Keys::Range(2, -1, 1, kRO | kAccess)},
     .run = StoreDifference,
     .syntax = "destination key [key ...]",
     .summary = "Stores the members that only the first set has."},
    {.name = "sintercard",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::Counted(1, 1, kRO | kAccess)},
     .run = CountIntersection,
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that all the sets have."},
};

}  // namespace

Family SetCommands() { return {"set", category::kSet, kCommands}; }

}  // namespace cairn
