// Keeps the derived indexes in step with the store. It is the one way by which a change reaches them.
//
// It gathers a transaction's changes as they are made, and queues them on their indexes when that
// commits. Its background work takes in what nobody has read yet, builds indexes for data that came
// whole (at a start, by COPY or RESTORE), and moves the vectors of a quantised index to disk. Any
// thread may call it.
#pragma once

#include <memory>

#include "core/engine/engine.h"
#include "core/search/shelf.h"
#include "core/search/work_list.h"

namespace cairn::search {

class Indexer final : public Follower {
 public:
  explicit Indexer(Engine& engine);
  Indexer(const Indexer&) = delete;
  ~Indexer() { engine_.store().set_follower(nullptr); }

  void OnItem(const Key& key, std::string_view name, const Item* item) override;
  void OnValue(const Key& key) override;

  // Lets the transaction search its own changes. No other reads the index until it ends.
  void ShowChanges(Transaction& transaction, const std::shared_ptr<LiveIndex>& index);

  // Asks for the index of a vector set, or of a key with an index's settings, to be loaded.
  void Load(const Key& key) { to_load_.Add(IdOf(key)); }
  // Asks for a record's attachments to leave memory.
  void MoveToDisk(const Key& key) {
    if (engine_.storage() != nullptr) to_move_.Add(IdOf(key));
  }
  // A step of the load, for one who cannot wait for background work.
  void LoadSome(Shelf& shelf, Transaction& transaction, KeyspaceId keyspace);

  bool Step(Workplace& place);

 private:
  class Staging;

  static KeyId IdOf(const Key& key) {
    return {key.keyspace_id(), std::string(key.name()), key.hashed_name().hash};
  }
  Staging& StagingOf(Transaction& transaction);
  void StageAttachment(Shelf& shelf, const Key& key, const Item& item);

  bool CatchUpSome();
  bool LoadSome(Workplace& place);
  bool MoveSome(Workplace& place);
  // Returns whether more is left.
  bool LoadSome(Workplace& place, const KeyId& id);

  Engine& engine_;
  WorkList<std::shared_ptr<LiveIndex>> behind_;
  WorkList<KeyId> to_load_;
  WorkList<KeyId> to_move_;
};

}  // namespace cairn::search
