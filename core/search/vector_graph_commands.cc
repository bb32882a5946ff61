// The commands of Redis's vector sets that read a set's graph.
#include <algorithm>
#include <cmath>

#include "core/commands/numbers.h"
#include "core/search/search.h"
#include "core/search/syntax.h"
#include "core/search/vector_set_syntax.h"

namespace cairn::search {
namespace {

using namespace command_flag;
using namespace key_flag;

double ScoreOf(float distance) { return 1 - static_cast<double>(distance) / 2; }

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
  if (!set.exists()) {
    reply.Array(0);
    return {};
  }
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
  if (!set.exists()) {
    reply.Null();
    return {};
  }
  const std::shared_ptr<SetGraph> graph = SetGraph::Of(set);
  TRY(Search::Of(session).Await(session, set, graph));
  const LiveIndex::Reading reading = ReadGraph(session, graph);

  const VectorIndex& vectors = graph->vectors();
  const std::optional<Node> node = vectors.Find(name);
  if (!node) {
    reply.Null();
    return {};
  }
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
  if (!set.exists()) {
    reply.NullArray();
    return {};
  }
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

constexpr Command kCommands[] = {
    {.name = "vsim",
     .arity = -4,
     .flags = kReadOnly | kFromModule,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Handler::InNamespace(VSim),
     .syntax = "key <ELE element | FP32 blob | VALUES count number [number ...]> [WITHSCORES] [WITHATTRIBS] "
               "[COUNT count] [EPSILON distance] [EF effort] [FILTER expression] [FILTER-EF effort] [TRUTH] "
               "[NOTHREAD]",
     .summary = "Finds the elements that are most like a vector or an element."},
    {.name = "vlinks",
     .arity = -3,
     .flags = kReadOnly | kFromModule | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Handler::InNamespace(VLinks),
     .syntax = "key element [WITHSCORES]",
     .summary = "Lists an element's neighbours on each level of the graph."},
    {.name = "vinfo",
     .arity = 2,
     .flags = kReadOnly | kFromModule | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Handler::InNamespace(VInfo),
     .syntax = "key",
     .summary = "Describes a vector set."},
};

}  // namespace

Family VectorGraphCommands() { return {"vectorset", 0, kCommands}; }

}  // namespace cairn::search
