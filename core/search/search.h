// Vectors and texts that are attached to records, and Redis's vector sets. docs/search.md describes both.
//
// Its calls are for the handlers of its commands, on any worker.
#pragma once

#include <memory>

#include "core/search/indexer.h"
#include "core/server/server.h"
#include "core/server/session.h"

namespace cairn::search {

class Search final : public Feature {
 public:
  explicit Search(Server& server);
  static Search& Of(const Session& session) { return session.server().feature<Search>(); }

  std::shared_ptr<Job> MakeJob() override;
  Indexer& indexer() { return indexer_; }

  // With the key's lock. They return once the index is loaded; until then the command is put off. One
  // that is inside another cannot be, so it loads a small index itself and is refused a large one.
  Status Await(Session& session, const Key& settings, const LiveIndex& index);
  Status Await(Session& session, const VectorSet& set, const std::shared_ptr<SetGraph>& graph);

  // Lets go of the command's locks if it can, so that other workers search at the same time.
  static void Unlock(Session& session);
  // After Unlock(). The command is put off while another transaction is searching its own changes.
  LiveIndex::Reading Read(Session& session, const std::shared_ptr<LiveIndex>& index);

  // Has a writer's worker take in its change before the reply leaves, which keeps the queue short.
  static void CatchUpSoon(Session& session, std::shared_ptr<LiveIndex> index);

 private:
  [[noreturn]] void PutOff(Session& session, const Key& key);

  Indexer indexer_;
};

Family AttachmentCommands();
Family SearchCommands();
Family VectorSetCommands();
Family VectorGraphCommands();

}  // namespace cairn::search
