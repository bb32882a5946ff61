// Redis's vector sets.
#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "absl/container/flat_hash_set.h"
#include "core/commands/numbers.h"
#include "core/search/search.h"
#include "core/search/syntax.h"

namespace cairn::search {
namespace {

using namespace command_flag;
using namespace key_flag;

constexpr Error kBadVector("ERR invalid vector specification");
constexpr Error kBadEffort("ERR invalid EF");
// By Coding.
constexpr std::array<std::string_view, 3> kCodingNames = {"f32", "int8", "bin"};

std::string_view NameOf(Coding coding) { return kCodingNames[static_cast<size_t>(coding)]; }
double ScoreOf(float distance) { return 1 - static_cast<double>(distance) / 2; }

// "FP32 blob" or "VALUES count number ...".
Result<std::vector<float>> ParseVector(Args& args) {
  if (args.Take("FP32", 1)) return ParseBlob(args.Next(), kBadVector);
  if (!args.Take("VALUES", 1)) return kBadVector;
  const size_t count = TRY(args.Between(1, std::ssize(args) - 1, kBadVector));
  return ParseNumbers(args.Next(count), kBadVector);
}

Error Mismatch(size_t given, const SetShape& shape) {
  return Error::Format("ERR Vector dimension mismatch - got {} but set has {}", given, shape.dimension);
}

Result<std::vector<float>> Reduce(const std::vector<float>& vector, const SetShape& shape) {
  if (vector.size() != shape.input_dimension) {
    return Error::Format("ERR Input dimension mismatch for projection - got {} but projection expects {}",
                         vector.size(), shape.input_dimension);
  }
  return ParseBlob(BytesOfFloats(Project(vector, shape.dimension)), kBadVector);
}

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

void ReplyWithAttributes(std::string_view attributes, Reply& reply) {
  attributes.empty() ? reply.Null() : reply.Bulk(attributes);
}

struct Similarity {
  VectorIndex::Wanted wanted;
  double epsilon = 1;
  std::optional<Filter> filter;
  int64_t filter_effort = INT64_MAX;
  bool with_scores = false;
  bool with_attributes = false;
};

Result<Similarity> ParseSimilarity(Args args) {
  constexpr Error kBadEpsilon("ERR invalid EPSILON");
  Similarity options;
  while (!args.empty()) {
    if (args.Take("WITHSCORES")) {
      options.with_scores = true;
    } else if (args.Take("WITHATTRIBS")) {
      options.with_attributes = true;
    } else if (args.Take("TRUTH")) {
      options.wanted.exhaustive = true;
    } else if (args.Take("COUNT", 1)) {
      options.wanted.count = TRY(args.AtLeast(1, Error("ERR invalid COUNT")));
    } else if (args.Take("EPSILON", 1)) {
      options.epsilon = TRY(ToDouble(args.Next(), kBadEpsilon));
      if (options.epsilon <= 0) return kBadEpsilon;
    } else if (args.Take("EF", 1)) {
      options.wanted.effort = TRY(args.Between(1, kMaxEffort, kBadEffort));
    } else if (args.Take("FILTER-EF", 1)) {
      options.filter_effort = TRY(args.AtLeast(1, Error("ERR invalid FILTER-EF")));
    } else if (args.Take("FILTER", 1)) {
      options.filter = TRY(ParseFilter(args.Next()));
    } else if (!args.Take("NOTHREAD")) {
      return Error("ERR syntax error in VSIM command");
    }
  }
  return options;
}

Result<std::vector<float>> ParseQuery(Args& args, const VectorSet& set) {
  const SetShape& shape = set.shape();
  if (args.Take("ELE", 1)) {
    const std::optional<SetElement> element = set.Find(args.Next());
    if (!element) return Error("ERR element not found in set");
    std::vector<float> vector = Dequantize(shape, *element);
    // Its length may have overflowed.
    std::replace_if(
        vector.begin(), vector.end(), [](float value) { return !std::isfinite(value); }, 0);
    return vector;
  }
  std::vector<float> vector = TRY(ParseVector(args));
  if (vector.size() == shape.dimension) return vector;
  return shape.input_dimension != 0 ? Reduce(vector, shape) : Mismatch(vector.size(), shape);
}

void ReplyWithNeighbors(const SetGraph& graph, const std::vector<Neighbor>& neighbors, bool with_scores,
                        bool with_attributes, Reply& reply) {
  const size_t details = (with_scores ? 1 : 0) + (with_attributes ? 1 : 0);
  reply.resp3() && details > 0 ? reply.Map(neighbors.size()) : reply.Array(neighbors.size() * (1 + details));
  for (const Neighbor& neighbor : neighbors) {
    reply.Bulk(graph.vectors().NameOf(neighbor.node));
    if (reply.resp3() && details == 2) reply.Array(2);
    if (with_scores) reply.Double(ScoreOf(neighbor.distance));
    if (with_attributes) ReplyWithAttributes(graph.AttributesOf(neighbor.node), reply);
  }
}

// Whoever observes a command, as client-side caching does, needs its key to stay locked.
LiveIndex::Reading ReadGraph(Session& session, const std::shared_ptr<SetGraph>& graph) {
  if (!session.In(Mode::kObserved) && !session.server().observed()) Search::Unlock(session);
  return Search::Of(session).Read(session, graph);
}

Status VSim(Args args, Session& session, Reply& reply) {
  const VectorSet set = TRY(VectorSet::Open(session.store(), args.Next()));
  if (!set.exists()) return reply.Array(0), Status();
  std::vector<float> vector = TRY(ParseQuery(args, set));
  Similarity options = TRY(ParseSimilarity(args));
  const std::shared_ptr<SetGraph> graph = SetGraph::Of(set);
  TRY(Search::Of(session).Await(session, set, graph));
  const LiveIndex::Reading reading = ReadGraph(session, graph);

  std::string code;
  const SetElement wanted = Quantize(set.shape().coding, std::move(vector), code);
  const VectorIndex::Query query = graph->vectors().QueryOf(CodeOf(set.shape(), wanted));
  const auto passes = [&](Node node) {
    const std::string_view attributes = graph->AttributesOf(node);
    return options.filter_effort-- > 0 && !attributes.empty() && options.filter->PassesJson(attributes);
  };
  std::vector<Neighbor> found = graph->vectors().Search(
      query, options.wanted, options.filter ? VectorIndex::Test(passes) : std::nullopt);
  graph->ScoreAsRedis(query.coded, wanted.range, found);
  std::erase_if(found, [&](const Neighbor& neighbor) { return neighbor.distance / 2 > options.epsilon; });
  ReplyWithNeighbors(*graph, found, options.with_scores, options.with_attributes, reply);
  return {};
}

Status VLinks(Args args, Session& session, Reply& reply) {
  const std::string_view key = args.Next();
  const std::string_view name = args.Next();
  const bool with_scores = args.Take("WITHSCORES");
  if (!args.empty()) return WrongArity("VLINKS");
  const VectorSet set = TRY(VectorSet::Open(session.store(), key));
  if (!set.exists()) return reply.Null(), Status();
  const std::shared_ptr<SetGraph> graph = SetGraph::Of(set);
  TRY(Search::Of(session).Await(session, set, graph));
  const LiveIndex::Reading reading = ReadGraph(session, graph);

  const VectorIndex& vectors = graph->vectors();
  const std::optional<Node> node = vectors.Find(name);
  if (!node) return reply.Null(), Status();
  const VectorIndex::Query query = vectors.QueryOf(vectors.rows()[*node]);
  const size_t levels = vectors.graph().LevelOf(*node) + 1;
  reply.Array(levels);
  for (size_t level = levels; level-- > 0;) {
    std::vector<Neighbor> links = vectors.rows().Measure(query.coded, vectors.graph().Links(*node, level));
    graph->ScoreAsRedis(query.coded, graph->RangeOf(*node), links);
    ReplyWithNeighbors(*graph, links, with_scores, /*with_attributes=*/false, reply);
  }
  return {};
}

Status VInfo(Args args, Session& session, Reply& reply) {
  const VectorSet set = TRY(VectorSet::Open(session.store(), args.Next()));
  if (!set.exists()) return reply.NullArray(), Status();
  const auto add = [&](std::string_view field, uint64_t number) {
    reply.Simple(field);
    reply.Integer(static_cast<int64_t>(number));
  };
  reply.Map(9);
  reply.Simple("quant-type");
  reply.Simple(NameOf(set.shape().coding));
  add("hnsw-m", set.shape().degree);
  add("vector-dim", set.shape().dimension);
  add("projection-input-dim", set.shape().input_dimension);
  add("size", set.size());
  const std::shared_ptr<SetGraph> graph = SetGraph::Of(set);
  const LiveIndex::Reading reading = ReadGraph(session, graph);
  add("max-level", graph->vectors().graph().top_level());
  add("attributes-count", set.header().with_attributes);
  add("vset-uid", set.header().id);
  add("hnsw-max-node-uid", set.header().additions);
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
  if (!element) return reply.Null(), Status();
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
  if (!set.exists()) return count ? reply.Array(0) : reply.Null(), Status();
  const auto pick = [&](size_t last) {
    return std::uniform_int_distribution<size_t>(0, last)(store.random());
  };
  if (!count) return reply.Bulk(set.At(pick(set.size() - 1)).name), Status();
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
  if (!set.exists()) return reply.Array(0), Status();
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
    {.name = "vsim",
     .arity = -4,
     .flags = kReads,
     .keys = {kRead},
     .run = Handler::InNamespace(VSim),
     .syntax = "key <ELE element | FP32 blob | VALUES count number [number ...]> [WITHSCORES] [WITHATTRIBS] "
               "[COUNT count] [EPSILON distance] [EF effort] [FILTER expression] [FILTER-EF effort] [TRUTH] "
               "[NOTHREAD]",
     .summary = "Finds the elements that are most like a vector or an element."},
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
    {.name = "vinfo",
     .arity = 2,
     .flags = kReads | kFast,
     .keys = {kRead},
     .run = Handler::InNamespace(VInfo),
     .syntax = "key",
     .summary = "Describes a vector set."},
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
    {.name = "vlinks",
     .arity = -3,
     .flags = kReads | kFast,
     .keys = {kRead},
     .run = Handler::InNamespace(VLinks),
     .syntax = "key element [WITHSCORES]",
     .summary = "Lists an element's neighbours on each level of the graph."},
};

}  // namespace

Family VectorSetCommands() { return {"vectorset", 0, kCommands}; }

}  // namespace cairn::search
