// Pushing, popping and moving at the ends of lists, with or without waiting.
#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include "core/commands/deadlines.h"
#include "core/commands/families.h"
#include "core/commands/multi_pop.h"
#include "core/commands/numbers.h"
#include "core/types/list.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

using Names = std::span<const std::string_view>;
// Nothing for a command that does not wait.
using Timeout = std::optional<int64_t>;

constexpr std::string_view PushName(End end) { return end == End::kLeft ? "lpush" : "rpush"; }
constexpr std::string_view PopName(End end) { return end == End::kLeft ? "lpop" : "rpop"; }

Result<End> TakeEnd(Args& args) {
  if (args.Take("LEFT")) return End::kLeft;
  if (args.Take("RIGHT")) return End::kRight;
  return kSyntaxError;
}

void OfferToWait(Names keys, Timeout timeout, Transaction& store) {
  if (timeout) store.OfferToBlock({.keys = keys, .type = Type::kList, .timeout_millis = *timeout});
}

// Pops one element of a list that exists, or with a count an array of them.
void PopInto(Reply& reply, Collection& list, End end, std::optional<size_t> count) {
  const size_t taken = count ? std::min(*count, list.size()) : 1;
  if (count) {
    reply.Array(taken);
    WalkFrom(list, end, taken, ValueWriter(reply));
  } else {
    reply.Bulk(PeekAt(list, end));
  }
  if (taken == 0 || reply.overflowed()) return;
  DropAt(list, end, taken);
  list.Notify(PopName(end));
}

Status PopFromFirst(Names keys, End end, std::optional<size_t> count, Timeout timeout, Transaction& store,
                    Reply& reply) {
  for (const std::string_view name : keys) {
    Collection list = TRY(OpenList(store, name));
    if (!list.exists()) continue;
    reply.Array(2);
    reply.Bulk(name);
    PopInto(reply, list, end, count);
    return {};
  }
  OfferToWait(keys, timeout, store);
  reply.NullArray();
  return {};
}

Status MoveElement(Names keys, End from, End to, Timeout timeout, Transaction& store, Reply& reply) {
  Collection source = TRY(OpenList(store, keys[0]));
  if (!source.exists()) {
    OfferToWait(keys.first(1), timeout, store);
    reply.Null();
    return {};
  }
  Collection target = TRY(OpenList(store, keys[1]));
  const std::string_view value = PeekAt(source, from);
  reply.Bulk(value);
  // The push comes first, so that a list of one that is its own target keeps its key and deadline.
  keys[0] == keys[1] ? PushAt(target, to, std::string(value)) : PushAt(target, to, value);
  target.Notify(PushName(to));
  DropAt(source, from, 1);
  source.Notify(PopName(from));
  return {};
}

template <End kEnd, bool kCreates>
Status Push(Args args, Transaction& store, Reply& reply) {
  Collection list = TRY(OpenList(store, args.Next()));
  if (kCreates || list.exists()) {
    for (const std::string_view value : args.rest()) PushAt(list, kEnd, value);
    list.Notify(PushName(kEnd));
  }
  reply.Integer(static_cast<int64_t>(list.size()));
  return {};
}

template <End kEnd>
Status Pop(Args args, Transaction& store, Reply& reply) {
  if (args.size() > 2) return WrongArity(PopName(kEnd));
  const std::string_view name = args.Next();
  std::optional<size_t> count;
  if (!args.empty()) count = TRY(args.AtLeast(0, kNotPositive));
  Collection list = TRY(OpenList(store, name));
  if (list.exists()) {
    PopInto(reply, list, kEnd, count);
  } else {
    count ? reply.NullArray() : reply.Null();
  }
  return {};
}

template <End kEnd>
Status BlockingPop(Args args, Transaction& store, Reply& reply) {
  const Names keys = args.Next(args.size() - 1);
  const int64_t timeout = TRY(TimeoutFromSeconds(args.Next(), store.now()));
  return PopFromFirst(keys, kEnd, std::nullopt, timeout, store, reply);
}

template <bool kBlocks>
Status LMPop(Args args, Transaction& store, Reply& reply) {
  const std::string_view seconds = kBlocks ? args.Next() : "";
  const MultiPop pop = TRY(MultiPop::Parse(args, "LEFT", "RIGHT"));
  Timeout timeout;
  if (kBlocks) timeout = TRY(TimeoutFromSeconds(seconds, store.now()));
  return PopFromFirst(pop.keys, pop.from_front ? End::kLeft : End::kRight, pop.count, timeout, store, reply);
}

// The blocking forms are those that have an argument left at the end.
template <bool kNamesEnds>
Status LMove(Args args, Transaction& store, Reply& reply) {
  const Names keys = args.Next(2);
  const End from = kNamesEnds ? TRY(TakeEnd(args)) : End::kRight;
  const End to = kNamesEnds ? TRY(TakeEnd(args)) : End::kLeft;
  Timeout timeout;
  if (!args.empty()) timeout = TRY(TimeoutFromSeconds(args.Next(), store.now()));
  return MoveElement(keys, from, to, timeout, store, reply);
}

constexpr Command kCommands[] = {
    {.name = "blmove",
     .arity = 6,
     .flags = kWrite | kDenyOom | kBlocking,
     .keys = {Keys::At(1, kRW | kAccess | kDelete), Keys::At(2, kRW | kInsert)},
     .run = LMove<true>,
     .syntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout",
     .summary = "Moves an element between lists, waiting for one if need be."},
    {.name = "blmpop",
     .arity = -5,
     .flags = kWrite | kBlocking | kOnlyDeletes,
     .keys = {Keys::Counted(2, 1, kRW | kAccess | kDelete)},
     .run = LMPop<true>,
     .syntax = "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     .summary = "Pops from the first list that has elements, waiting if none has."},
    {.name = "blpop",
     .arity = -3,
     .flags = kWrite | kBlocking | kOnlyDeletes,
     .keys = {Keys::Range(1, -2, 1, kRW | kAccess | kDelete)},
     .run = BlockingPop<End::kLeft>,
     .syntax = "key [key ...] timeout",
     .summary = "Pops a first element, waiting for one if need be."},
    {.name = "brpop",
     .arity = -3,
     .flags = kWrite | kBlocking | kOnlyDeletes,
     .keys = {Keys::Range(1, -2, 1, kRW | kAccess | kDelete)},
     .run = BlockingPop<End::kRight>,
     .syntax = "key [key ...] timeout",
     .summary = "Pops a last element, waiting for one if need be."},
    {.name = "brpoplpush",
     .arity = 4,
     .flags = kWrite | kDenyOom | kBlocking,
     .keys = {Keys::At(1, kRW | kAccess | kDelete), Keys::At(2, kRW | kInsert)},
     .run = LMove<false>,
     .syntax = "source destination timeout",
     .summary = "Moves a list's last element to the front of another, waiting if need be."},
    {.name = "lmove",
     .arity = 5,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRW | kAccess | kDelete), Keys::At(2, kRW | kInsert)},
     .run = LMove<true>,
     .syntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT>",
     .summary = "Moves an element from an end of one list to an end of another."},
    {.name = "lmpop",
     .arity = -4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::Counted(1, 1, kRW | kAccess | kDelete)},
     .run = LMPop<false>,
     .syntax = "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     .summary = "Pops from the first list that has elements."},
    {.name = "lpop",
     .arity = -2,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kAccess | kDelete)},
     .run = Pop<End::kLeft>,
     .syntax = "key [count]",
     .summary = "Takes elements from the front of a list."},
    {.name = "lpush",
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kInsert)},
     .run = Push<End::kLeft, true>,
     .syntax = "key element [element ...]",
     .summary = "Adds elements to the front of a list."},
    {.name = "lpushx",
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kInsert)},
     .run = Push<End::kLeft, false>,
     .syntax = "key element [element ...]",
     .summary = "Adds elements to the front of a list that exists."},
    {.name = "rpop",
     .arity = -2,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kAccess | kDelete)},
     .run = Pop<End::kRight>,
     .syntax = "key [count]",
     .summary = "Takes elements from the back of a list."},
    {.name = "rpoplpush",
     .arity = 3,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRW | kAccess | kDelete), Keys::At(2, kRW | kInsert)},
     .run = LMove<false>,
     .syntax = "source destination",
     .summary = "Moves a list's last element to the front of another."},
    {.name = "rpush",
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kInsert)},
     .run = Push<End::kRight, true>,
     .syntax = "key element [element ...]",
     .summary = "Adds elements to the back of a list."},
    {.name = "rpushx",
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kInsert)},
     .run = Push<End::kRight, false>,
     .syntax = "key element [element ...]",
     .summary = "Adds elements to the back of a list that exists."},
};

}  // namespace

Family ListEndCommands() { return {"list", category::kList, kCommands}; }

}  // namespace cairn
