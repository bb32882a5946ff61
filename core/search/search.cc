#include "core/search/search.h"

#include "core/server/worker.h"

namespace cairn::search {
namespace {

// Enough for some thousands of vectors.
constexpr unsigned kLoadStepsInsideAnother = 1024;
constexpr Error kLoading("LOADING the index is being built");

class IndexingJob final : public Job {
 public:
  explicit IndexingJob(Indexer& indexer) : indexer_(indexer) {}
  bool Step(Workplace& place) override { return indexer_.Step(place); }

 private:
  Indexer& indexer_;
};

bool IsNested(const Session& session) { return session.worker().dispatcher().nested(); }

}  // namespace

Search::Search(Server& server) : indexer_(server.engine()) {
  for (const Family& family :
       {AttachmentCommands(), SearchCommands(), VectorSetCommands(), VectorGraphCommands()})
    server.commands().Add(family);
}

std::shared_ptr<Job> Search::MakeJob() { return std::make_shared<IndexingJob>(indexer_); }

void Search::PutOff(Session& session, const Key& key) {
  indexer_.Load(key);
  session.worker().WakeForJobs();
  throw NotYet();
}

Status Search::Await(Session& session, const Key& settings, const LiveIndex& index) {
  if (index.loaded()) return {};
  if (!IsNested(session)) PutOff(session, settings);
  indexer_.Load(settings);
  // The scan would show other indexes what this transaction has changed.
  if (session.store().journal().changed()) return kLoading;
  const std::shared_ptr<Shelf> shelf = Shelf::Of(settings);
  for (unsigned step = 0; step < kLoadStepsInsideAnother && !index.loaded(); ++step) {
    indexer_.LoadSome(*shelf, session.store(), settings.keyspace_id());
  }
  return index.loaded() ? Status() : kLoading;
}

Status Search::Await(Session& session, const VectorSet& set, const std::shared_ptr<SetGraph>& graph) {
  if (graph->loaded()) return {};
  if (IsNested(session)) indexer_.ShowChanges(session.store(), graph);
  // Even a command that can wait takes one step, and so learns of a page that cannot be read.
  for (unsigned step = 0; step < (IsNested(session) ? kLoadStepsInsideAnother / 4 : 1) && !graph->loaded();
       ++step) {
    graph->LoadSome(set);
  }
  if (graph->loaded()) return {};
  if (!IsNested(session)) PutOff(session, set.items().key());
  indexer_.Load(set.items().key());
  return kLoading;
}

void Search::Unlock(Session& session) {
  Transaction& transaction = session.store();
  if (IsNested(session) || transaction.journal().changed() || transaction.has_news()) return;
  transaction.locks().ReleaseTo(0);
}

LiveIndex::Reading Search::Read(Session& session, const std::shared_ptr<LiveIndex>& index) {
  // One that is inside another keeps the key's lock, so any tentative changes are its own.
  if (IsNested(session)) indexer_.ShowChanges(session.store(), index);
  LiveIndex::Reading reading = index->Read(/*may_see_tentative=*/IsNested(session));
  if (!reading) throw NotYet();
  session.store().journal().DependOn(index->group());
  return reading;
}

void Search::CatchUpSoon(Session& session, std::shared_ptr<LiveIndex> index) {
  if (index) session.worker().Defer([index = std::move(index)] { index->CatchUp(); });
}

}  // namespace cairn::search
