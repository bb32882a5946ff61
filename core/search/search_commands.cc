// Searches of a named index: by vector, by text, and by both.
#include <algorithm>
#include <numeric>

#include "core/search/record_reader.h"
#include "core/search/search.h"
#include "core/search/syntax.h"
#include "core/search/text/analyzer.h"

namespace cairn::search {
namespace {

using namespace command_flag;

// Reciprocal rank fusion (Cormack, Clarke and Buettcher) adds this to each rank.
constexpr double kRankOffset = 60;
constexpr size_t kLeastFusedDepth = 100;
// A quantised index proposes this many candidates beyond twice the number wanted.
constexpr size_t kSpareCandidates = 12;
constexpr int64_t kMaxCount = INT32_MAX;

struct Hit {
  std::string id;
  double score = 0;
};
using Hits = std::vector<Hit>;

void KeepBest(Hits& hits, size_t count) {
  std::sort(hits.begin(), hits.end(),
            [](const Hit& a, const Hit& b) { return std::tie(b.score, a.id) < std::tie(a.score, b.id); });
  hits.resize(std::min(count, hits.size()));
}

struct Question {
  std::string_view index;
  size_t count = 10;
  size_t effort = kDefaultSearchEffort;
  std::optional<Filter> filter;
  std::optional<std::string> text;
  std::vector<float> vector;
};

bool BeginsVector(std::string_view word) { return IsWord(word, "VALUES") || IsWord(word, "FP32"); }

Result<Question> ParseQuestion(Args args, bool has_text, bool has_vector) {
  Question question{.index = TRY(ParseIndexName(args))};
  for (;;) {
    if (args.Take("K", 1)) {
      question.count = std::min(kMaxCount, TRY(args.AtLeast(1, Error("ERR K must be a positive integer"))));
    } else if (has_vector && args.Take("EF", 1)) {
      question.effort = TRY(args.Between(1, kMaxEffort, Error("ERR EF must be from 1 to 1000000")));
    } else if (args.Take("FILTER", 1)) {
      question.filter = TRY(ParseFilter(args.Next()));
    } else {
      break;
    }
  }
  if (has_text) {
    if (!args.Take("TEXT", 1)) return kSyntaxError;
    const std::span<const std::string_view> rest = args.rest();
    const auto end = has_vector ? std::find_if(rest.begin() + 1, rest.end(), BeginsVector) : rest.end();
    question.text = JoinWords(args.Next(end - rest.begin()));
  }
  if (has_vector) {
    if (args.empty() || !BeginsVector(args[0])) return kSyntaxError;
    question.vector = TRY(ParseAttachedVector(args));
    Normalize(question.vector);
  }
  return question;
}

// Scores the candidates by their full vectors.
void Rerank(RecordReader& records, const Question& question, Hits& hits) {
  std::erase_if(hits, [&](Hit& hit) {
    std::optional<std::vector<float>> vector = records.VectorOf(hit.id, question.index);
    if (!vector || vector->size() != question.vector.size()) return true;
    Normalize(*vector);
    hit.score = std::clamp(
        std::transform_reduce(vector->begin(), vector->end(), question.vector.begin(), 0.0F), -1.0F, 1.0F);
    return false;
  });
}

Hits RankVectors(Session& session, RecordReader& records, const Question& question,
                 const std::shared_ptr<AttachedVectors>& index, size_t count) {
  const bool reranks = index->wants_items_on_disk();
  Hits hits;
  {
    const LiveIndex::Reading reading = Search::Of(session).Read(session, index);
    const VectorIndex* const vectors = index->vectors();
    if (vectors == nullptr || vectors->shape().dimension != question.vector.size()) return hits;
    const auto admits = [&](Node node) { return records.Admits(vectors->NameOf(node)); };
    const VectorIndex::Wanted wanted{reranks ? 2 * count + kSpareCandidates : count, question.effort};
    for (const Neighbor& near :
         vectors->Search(vectors->QueryOf(question.vector), wanted,
                         records.restricts() ? VectorIndex::Test(admits) : std::nullopt)) {
      hits.push_back({std::string(vectors->NameOf(near.node)), 1 - near.distance});
    }
  }
  if (reranks) Rerank(records, question, hits);
  KeepBest(hits, count);
  return hits;
}

Hits RankTexts(Session& session, RecordReader& records, std::vector<std::string> terms,
               const std::shared_ptr<AttachedTexts>& index, size_t count) {
  const LiveIndex::Reading reading = Search::Of(session).Read(session, index);
  const auto admits = [&](std::string_view id) { return records.Admits(id); };
  Hits hits;
  for (const TextIndex::Match& match : index->texts().Search(
           std::move(terms), count, records.restricts() ? TextIndex::Test(admits) : std::nullopt)) {
    hits.push_back({std::string(match.name), match.score});
  }
  return hits;
}

Hits Fuse(const Hits& first, const Hits& second, size_t count) {
  absl::flat_hash_map<std::string_view, double> scores;
  for (const Hits* ranking : {&first, &second}) {
    for (double rank = 1; const Hit& hit : *ranking) scores[hit.id] += 1 / (kRankOffset + rank++);
  }
  Hits fused;
  for (const auto& [id, score] : scores) fused.push_back({std::string(id), score});
  KeepBest(fused, count);
  return fused;
}

Result<Hits> Answer(Session& session, std::string_view command, Question& question) {
  const SettingsKey key(session.store(), question.index);
  if (!key.settings()) return Hits();
  const IndexSettings& settings = *key.settings();
  const bool has_vector = !question.vector.empty();
  if (has_vector && settings.dimension != 0 && settings.dimension != question.vector.size()) {
    return WrongDimension(question.vector.size(), settings.dimension);
  }
  const NamedIndex index = Shelf::Of(key.key())->Open(question.index, settings);
  if (has_vector) TRY(Search::Of(session).Await(session, key.key(), *index.vectors));
  if (question.text) TRY(Search::Of(session).Await(session, key.key(), *index.texts));
  RecordReader records(session, command, question.filter ? &*question.filter : nullptr);
  Search::Unlock(session);

  const bool fuses = has_vector && question.text;
  const size_t depth = fuses ? std::max(2 * question.count, kLeastFusedDepth) : question.count;
  Hits by_vector = has_vector ? RankVectors(session, records, question, index.vectors, depth) : Hits();
  Hits by_text = question.text ? RankTexts(session, records, TermsOf(*question.text, settings.language),
                                           index.texts, depth)
                               : Hits();
  records.Finish();
  if (fuses) return Fuse(by_vector, by_text, question.count);
  return std::move(has_vector ? by_vector : by_text);
}

template <bool kHasText, bool kHasVector>
Status SearchIndex(Args args, Session& session, Reply& reply) {
  Question question = TRY(ParseQuestion(args, kHasText, kHasVector));
  const Hits hits = TRY(Answer(session,
                               !kHasText     ? "vsearch"
                               : !kHasVector ? "tsearch"
                                             : "hsearch",
                               question));
  reply.Array(2 * hits.size());
  for (const Hit& hit : hits) {
    reply.Bulk(hit.id);
    reply.Double(hit.score);
  }
  return {};
}

constexpr Command kCommands[] = {
    {.name = "vsearch",
     .arity = -5,
     .flags = kReadOnly | kLocksAsItGoes,
     .run = Handler::InNamespace(SearchIndex<false, true>),
     .syntax = "NS index [K count] [EF effort] [FILTER expression] <FP32 blob | VALUES number [number ...]>",
     .summary = "Finds the records whose vectors are most like one, by cosine."},
    {.name = "tsearch",
     .arity = -5,
     .flags = kReadOnly | kLocksAsItGoes,
     .run = Handler::InNamespace(SearchIndex<true, false>),
     .syntax = "NS index [K count] [FILTER expression] TEXT word [word ...]",
     .summary = "Finds the records whose texts best match some words, by BM25."},
    {.name = "hsearch",
     .arity = -7,
     .flags = kReadOnly | kLocksAsItGoes,
     .run = Handler::InNamespace(SearchIndex<true, true>),
     .syntax = "NS index [K count] [EF effort] [FILTER expression] TEXT text <FP32 blob | VALUES number "
               "[number ...]>",
     .summary = "Searches by text and by vector, and fuses the two rankings."},
};

}  // namespace

Family SearchCommands() { return {"search", 0, kCommands}; }

}  // namespace cairn::search
