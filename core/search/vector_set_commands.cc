// The commands of Redis's vector sets that change and read a set's elements.
#include <algorithm>
#include <random>

#include "absl/container/flat_hash_set.h"
#include "core/search/search.h"
#include "core/search/syntax.h"
#include "core/search/vector_set_syntax.h"

namespace cairn::search {
namespace {

using namespace command_flag;
using namespace key_flag;

struct Addition {
  SetShape shape;
  std::vector<float> vector;
  std::string_view name;
  std::optional<std::string_view> attributes;
  uint16_t effort = 0;
};

Result<Addition> ParseAddition(Args args) {
  Addition added;
  const int64_t reduced = args.Take("REDUCE", 1) ? TRY(args.AtLeast(1, kBadVector)) : 0;
  added.vector = TRY(ParseVector(args));
  if (static_cast<size_t>(reduced) > added.vector.size()) return kBadVector;
  added.shape.dimension = reduced > 0 ? reduced : added.vector.size();
  added.shape.input_dimension = reduced > 0 ? added.vector.size() : 0;
  if (args.empty()) return WrongArity("VADD");
  added.name = args.Next();
  while (!args.empty()) {
    if (args.Take("EF", 1)) {
      added.effort = std::min<int64_t>(TRY(args.Between(1, kMaxEffort, kBadEffort)), kMaxBuildEffort);
    } else if (args.Take("M", 1)) {
      added.shape.degree = TRY(args.Between(kMinDegree, kMaxDegree, Error("ERR invalid M")));
    } else if (args.Take("SETATTR", 1)) {
      added.attributes = args.Next();
    } else if (args.Take("NOQUANT")) {
      added.shape.coding = Coding::kFloat;
    } else if (args.Take("BIN")) {
      added.shape.coding = Coding::kBits;
    } else if (args.Take("Q8")) {
      added.shape.coding = Coding::kInt8;
    } else if (!args.Take("CAS")) {
      return Error("ERR invalid option after element");
    }
  }
  return added;
}

Status CheckFit(const Addition& added, const SetShape& shape) {
  if (added.shape.coding != shape.coding)
    return Error("ERR asked quantization mismatch with existing vector set");
  if (added.shape.degree != shape.degree) return Error("ERR asked M value mismatch with existing vector set");
  const bool reduces = added.shape.input_dimension != 0;
  if (reduces && shape.input_dimension == 0)
    return Error("ERR cannot add projection to existing set without projection");
  if (added.shape.dimension != shape.dimension || reduces != (shape.input_dimension != 0)) {
    return Mismatch(added.vector.size(), shape);
  }
  return {};
}

Status VAdd(Args args, Session& session, Reply& reply) {
  const std::string_view key = args.Next();
  Addition added = TRY(ParseAddition(args));
  VectorSet set = TRY(VectorSet::Open(session.store(), key));
  if (set.exists()) TRY(CheckFit(added, set.shape()));
  const SetShape shape = set.exists() ? set.shape() : added.shape;
  if (shape.input_dimension != 0) added.vector = TRY(Reduce(added.vector, shape));

  std::string code;
  SetElement element = Quantize(shape.coding, std::move(added.vector), code);
  const std::optional<SetElement> old = set.Find(added.name);
  const std::string attributes(added.attributes.value_or(old ? old->attributes : ""));
  element.name = added.name;
  element.attributes = attributes;
  element.effort = added.effort;
  if (!set.exists()) {
    set.Create(shape);
    SetGraph::Of(set)->MarkLoaded();
  }
  reply.Bool(set.Put(element));
  Search::CatchUpSoon(session, SetGraph::Find(set.items().key()));
  return {};
}

Status VRem(Args args, Session& session, Reply& reply) {
  VectorSet set = TRY(VectorSet::Open(session.store(), args.Next()));
  reply.Bool(set.Erase(args.Next()));
  if (set.exists()) Search::CatchUpSoon(session, SetGraph::Find(set.items().key()));
  return {};
}

Status VSetAttr(Args args, Transaction& store, Reply& reply) {
  reply.Bool(TRY(VectorSet::Open(store, args[0])).SetAttributes(args[1], args[2]));
  return {};
}

Status VCard(Args args, Transaction& store, Reply& reply) {
  reply.Integer(static_cast<int64_t>(TRY(VectorSet::Open(store, args.Next())).size()));
  return {};
}

Status VDim(Args args, Transaction& store, Reply& reply) {
  const VectorSet set = TRY(VectorSet::Open(store, args.Next()));
  if (!set.exists()) return Error("ERR key does not exist");
  reply.Integer(set.shape().dimension);
  return {};
}

Status VIsMember(Args args, Transaction& store, Reply& reply) {
  reply.Bool(TRY(VectorSet::Open(store, args[0])).Find(args[1]).has_value());
  return {};
}

Status VGetAttr(Args args, Transaction& store, Reply& reply) {
  ReplyWithAttributes(TRY(VectorSet::Open(store, args[0])).Find(args[1]).value_or(SetElement()).attributes,
                      reply);
  return {};
}

Status VEmb(Args args, Transaction& store, Reply& reply) {
  const std::span<const std::string_view> names = args.Next(2);
  const bool raw = !args.empty();
  while (!args.empty()) {
    if (!args.Take("RAW")) return Error("ERR invalid option");
  }
  const VectorSet set = TRY(VectorSet::Open(store, names[0]));
  const std::optional<SetElement> element = set.Find(names[1]);
  if (!element) {
    reply.Null();
    return {};
  }
  if (raw) {
    const bool has_range = set.shape().coding == Coding::kInt8;
    reply.Array(has_range ? 4 : 3);
    reply.Simple(NameOf(set.shape().coding));
    reply.Bulk(element->code);
    reply.Double(element->length);
    if (has_range) reply.Double(element->range);
    return {};
  }
  reply.Array(set.shape().dimension);
  for (const float value : Dequantize(set.shape(), *element)) reply.Double(value);
  return {};
}

Status VRandMember(Args args, Transaction& store, Reply& reply) {
  if (args.size() > 2) return WrongArity("VRANDMEMBER");
  const std::string_view key = args.Next();
  const std::optional<int64_t> count =
      args.empty() ? std::nullopt
                   : std::optional(TRY(args.AtLeast(-INT64_MAX, Error("ERR COUNT value is not an integer"))));
  const VectorSet set = TRY(VectorSet::Open(store, key));
  if (!set.exists()) {
    count ? reply.Array(0) : reply.Null();
    return {};
  }
  const auto pick = [&](size_t last) {
    return std::uniform_int_distribution<size_t>(0, last)(store.random());
  };
  if (!count) {
    reply.Bulk(set.At(pick(set.size() - 1)).name);
    return {};
  }
  if (*count < 0) {
    reply.Array(-*count);
    for (int64_t left = -*count; left > 0 && !reply.overflowed(); --left)
      reply.Bulk(set.At(pick(set.size() - 1)).name);
    return {};
  }
  // Floyd's sampling.
  const size_t wanted = std::min<size_t>(*count, set.size());
  absl::flat_hash_set<size_t> picked;
  reply.Array(wanted);
  for (size_t last = set.size() - wanted; last < set.size(); ++last) {
    const size_t tried = pick(last);
    reply.Bulk(set.At(*picked.insert(picked.contains(tried) ? last : tried).first).name);
  }
  return {};
}

bool IsBound(std::string_view word) {
  return word == "-" || word == "+" || (word.size() > 1 && (word[0] == '[' || word[0] == '('));
}

Status VRange(Args args, Transaction& store, Reply& reply) {
  if (args.size() > 4) return WrongArity("VRANGE");
  const int64_t count = args.size() == 4 ? TRY(ToInt64(args[3], Error("ERR invalid COUNT value"))) : -1;
  const std::string_view start = args[1];
  const std::string_view stop = args[2];
  if (!IsBound(start)) return Error("ERR invalid start range format");
  if (!IsBound(stop)) return Error("ERR invalid end range format");
  if (start == "+" || stop == "-")
    return Error("ERR '-' can only be used as first argument, '+' only as second");
  const VectorSet set = TRY(VectorSet::Open(store, args[0]));
  if (!set.exists()) {
    reply.Array(0);
    return {};
  }
  const size_t first = start == "-" ? 0 : set.CountBefore(start.substr(1), /*inclusive=*/start[0] == '(');
  const size_t end = stop == "+" ? set.size() : set.CountBefore(stop.substr(1), /*inclusive=*/stop[0] == '[');
  const size_t found = std::min<size_t>(std::max(first, end) - first, count < 0 ? INT64_MAX : count);
  reply.Array(found);
  set.Walk(first, found, [&](const SetElement& element) { reply.Bulk(element.name); });
  return {};
}

constexpr CommandFlags kReads = kReadOnly | kFromModule;
constexpr CommandFlags kWrites = kWrite | kFromModule;
constexpr Keys kRead = Keys::At(1, kRO | kAccess);
constexpr Keys kUpdated = Keys::At(1, kRW | kAccess | kUpdate);

constexpr Command kCommands[] = {
    {.name = "vadd",
     .arity = -5,
     .flags = kWrites | kDenyOom,
     .keys = {kUpdated},
     .run = Handler::InNamespace(VAdd),
     .syntax =
         "key [REDUCE dim] <FP32 blob | VALUES count number [number ...]> element [CAS] [NOQUANT | Q8 | BIN] "
         "[EF effort] [SETATTR attributes] [M links]",
     .summary = "Adds an element to a vector set, or replaces its vector."},
    {.name = "vrem",
     .arity = 3,
     .flags = kWrites | kOnlyDeletes,
     .keys = {kUpdated},
     .run = Handler::InNamespace(VRem),
     .syntax = "key element",
     .summary = "Removes an element."},
    {.name = "vcard",
     .arity = 2,
     .flags = kReads | kFast,
     .keys = {kRead},
     .run = VCard,
     .syntax = "key",
     .summary = "Counts the elements."},
    {.name = "vdim",
     .arity = 2,
     .flags = kReads | kFast,
     .keys = {kRead},
     .run = VDim,
     .syntax = "key",
     .summary = "Tells the vectors' dimension."},
    {.name = "vemb",
     .arity = -3,
     .flags = kReads | kFast,
     .keys = {kRead},
     .run = VEmb,
     .syntax = "key element [RAW]",
     .summary = "Reads an element's vector, as quantised."},
    {.name = "vsetattr",
     .arity = 4,
     .flags = kWrites | kDenyOom | kFast,
     .keys = {kUpdated},
     .run = VSetAttr,
     .syntax = "key element json",
     .summary = "Sets an element's attributes, or removes them if they are empty."},
    {.name = "vgetattr",
     .arity = 3,
     .flags = kReads | kFast,
     .keys = {kRead},
     .run = VGetAttr,
     .syntax = "key element",
     .summary = "Reads an element's attributes."},
    {.name = "vismember",
     .arity = 3,
     .flags = kReads,
     .keys = {kRead},
     .run = VIsMember,
     .syntax = "key element",
     .summary = "Tells whether an element is there."},
    {.name = "vrandmember",
     .arity = -2,
     .flags = kReads,
     .keys = {kRead},
     .run = VRandMember,
     .syntax = "key [count]",
     .summary = "Picks elements at random, with repeats if the count is negative."},
    {.name = "vrange",
     .arity = -4,
     .flags = kReads,
     .keys = {kRead},
     .run = VRange,
     .syntax = "key start end [count]",
     .summary = "Lists the elements in a range of names."},
};

}  // namespace

Family VectorSetCommands() { return {"vectorset", 0, kCommands}; }

}  // namespace cairn::search
