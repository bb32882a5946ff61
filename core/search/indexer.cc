#include "core/search/indexer.h"

#include <glog/logging.h>

#include "absl/cleanup/cleanup.h"

namespace cairn::search {
namespace {

constexpr uint64_t kMaxUnwrittenBytes = 4 << 20;

// While it lasts, a page that is on disk is read on the spot.
auto ReadOnTheSpot(Transaction& transaction) {
  PageReader& pager = transaction.pager();
  const bool might_miss = pager.may_miss();
  pager.set_may_miss(false);
  return absl::MakeCleanup([&pager, might_miss] { pager.set_may_miss(might_miss); });
}

// With any lock held. Nothing if its namespace has been dropped.
std::optional<Key> Locate(Transaction& transaction, const KeyId& id) {
  if (!transaction.store().FindNamespace(id.keyspace / kDatabases)) return std::nullopt;
  return transaction.Locate(id.keyspace, {id.name, id.hash});
}

}  // namespace

class Indexer::Staging final : public Sequel {
 public:
  explicit Staging(Indexer& indexer) : indexer_(indexer) {}

  void Add(const std::shared_ptr<LiveIndex>& index, std::string_view id, const Item* item) {
    Change& change = batches_[index].changes.emplace_back(Change{std::string(id)});
    if (item != nullptr) change.value = item->value;
  }

  void Show(const std::shared_ptr<LiveIndex>& index) {
    Batch& batch = batches_[index];
    batch.shown = true;
    index->BeginTentative();
    index->Enqueue(std::exchange(batch.changes, {}), 0);
  }

  void End(Transaction& transaction, bool committed) override {
    for (auto& [index, batch] : batches_) {
      if (!committed && !batch.shown) continue;
      index->Enqueue(std::move(batch.changes), transaction.journal().last_group());
      if (batch.shown) index->EndTentative();
      indexer_.behind_.Add(index);
    }
  }

 private:
  struct Batch {
    std::vector<Change> changes;
    bool shown = false;  // Then the changes that undo the transaction must follow those that went ahead.
  };

  Indexer& indexer_;
  absl::flat_hash_map<std::shared_ptr<LiveIndex>, Batch> batches_;
};

Indexer::Indexer(Engine& engine) : engine_(engine) { engine.store().set_follower(this); }

Indexer::Staging& Indexer::StagingOf(Transaction& transaction) {
  std::unique_ptr<Sequel>& sequel = transaction.sequel();
  if (!sequel) sequel = std::make_unique<Staging>(*this);
  return static_cast<Staging&>(*sequel);
}

void Indexer::ShowChanges(Transaction& transaction, const std::shared_ptr<LiveIndex>& index) {
  if (transaction.journal().changed()) StagingOf(transaction).Show(index);
}

void Indexer::StageAttachment(Shelf& shelf, const Key& key, const Item& item) {
  const Shelf::Owner index = shelf.Enter(key.hashed_name(), item.key);
  if (!index) return;
  StagingOf(key.transaction()).Add(index, key.name(), &item);
  if (index->wants_items_on_disk()) MoveToDisk(key);
}

void Indexer::OnItem(const Key& key, std::string_view name, const Item* item) {
  if (key.type() == Type::kVectorSet) {
    const std::optional<std::string_view> element = VectorSet::ElementNameOf(name);
    const std::shared_ptr<SetGraph> graph = element ? SetGraph::Find(key) : nullptr;
    if (graph) StagingOf(key.transaction()).Add(graph, *element, item);
    return;
  }
  if (IndexNameOf(key.name())) return Load(key);
  const std::shared_ptr<Shelf> shelf = Shelf::Find(key);
  if (!shelf) return;
  if (item != nullptr) return StageAttachment(*shelf, key, *item);
  if (const Shelf::Owner index = shelf->Leave(key.hashed_name(), name)) {
    StagingOf(key.transaction()).Add(index, key.name(), nullptr);
  }
}

void Indexer::OnValue(const Key& key) {
  if (!IsAnnex(key.keyspace_id() / kDatabases)) {
    if (key.exists() && key.type() == Type::kVectorSet) Load(key);
    return;
  }
  const std::shared_ptr<Shelf> shelf = Shelf::Find(key);
  if (const std::optional<std::string_view> name = IndexNameOf(key.name())) {
    if (key.exists()) return Load(key);
    if (shelf) shelf->Drop(*name);
    return;
  }
  if (!shelf) return;
  for (const Shelf::Owner& index : shelf->LeaveAll(key.hashed_name())) {
    StagingOf(key.transaction()).Add(index, key.name(), nullptr);
  }
  const auto on_the_spot = ReadOnTheSpot(key.transaction());
  try {
    Collection(key, Type::kAnnexed).ForEach([&](const Item& item) { StageAttachment(*shelf, key, item); });
  } catch (const PageDamage& damage) {
    LOG_EVERY_N(ERROR, 1000) << "A record's vectors and texts are left out of their indexes: "
                             << damage.status.message();
  }
}

bool Indexer::Step(Workplace& place) {
  const bool caught_up = CatchUpSome();
  // Until the loads are done, the warmer may be reading everything back in.
  return LoadSome(place) || MoveSome(place) || caught_up;
}

bool Indexer::CatchUpSome() {
  const std::optional<std::shared_ptr<LiveIndex>> index = behind_.Take();
  // One that only this holds has gone with its data.
  if (index && index->use_count() > 1 && (*index)->CatchUpBriefly()) behind_.Add(*index);
  return index.has_value();
}

bool Indexer::LoadSome(Workplace& place) {
  std::optional<KeyId> id = to_load_.Take();
  if (!id) return false;
  try {
    if (LoadSome(place, *id)) to_load_.Add(*std::move(id));
  } catch (const PageDamage& damage) {
    LOG_EVERY_N(ERROR, 1000) << "An index cannot be built: " << damage.status.message();
  }
  place.finish();
  return true;
}

bool Indexer::LoadSome(Workplace& place, const KeyId& id) {
  Transaction& transaction = place.transaction;
  if (!transaction.locks().TryLock(PartitionOf(id.hash))) return true;
  const std::optional<Key> key = Locate(transaction, id);
  if (!key || !key->exists()) return false;

  if (key->type() == Type::kAnnexed) {
    const std::optional<IndexSettings> settings = SettingsKey::Read(*key);
    const std::shared_ptr<Shelf> shelf = Shelf::Of(*key);
    if (!settings || shelf->Open(*IndexNameOf(id.name), *settings).loaded()) return false;
    place.finish();
    LoadSome(*shelf, transaction, id.keyspace);
    return true;
  }
  const Result<VectorSet> set = VectorSet::Of(*key);
  const std::shared_ptr<SetGraph> graph = set.ok() ? SetGraph::Of(*set) : nullptr;
  if (!graph || graph->loaded()) return false;
  graph->LoadSome(*set);
  place.finish();
  graph->CatchUp();
  return true;
}

void Indexer::LoadSome(Shelf& shelf, Transaction& transaction, KeyspaceId keyspace) {
  shelf.LoadSome(transaction, keyspace, [&](const Key& key, const AttachedIndex& index) {
    if (index.wants_items_on_disk()) MoveToDisk(key);
  });
}

bool Indexer::MoveSome(Workplace& place) {
  if (to_move_.empty()) return false;
  persistence::BlobWriter& pages = engine_.storage()->pages();
  if (pages.unwritten_bytes() > kMaxUnwrittenBytes || engine_.Gate(place, 0) != WriteGate::kOpen)
    return false;
  std::optional<KeyId> id = to_move_.Take();
  if (!id) return false;
  Transaction& transaction = place.transaction;
  if (!transaction.locks().TryLock(PartitionOf(id->hash))) {
    to_move_.Add(*std::move(id));
    return false;
  }
  const auto leave = [&](const PageRef& page) {
    engine_.store().NoteColdValue();
    return page.address() ? page.address() : page.page()->OfferAddress(pages.Append(page.page()->bytes()));
  };
  const std::optional<Key> key = Locate(transaction, *id);
  Entry* const entry = key ? key->entry() : nullptr;
  if (entry != nullptr && entry->form() == Entry::Form::kTree) {
    entry->trees().items.VisitLeaves(0, [&](const LeafSummary&, PageRef& leaf) {
      if (!leaf.cold()) leaf = PageRef(leave(leaf));
      return true;
    });
  } else if (entry != nullptr && !entry->cold()) {
    const uint64_t bytes = entry->data_bytes();
    Slot* const slot = key->keyspace().Find(key->hashed_name());
    const Address address = leave(entry->paged() ? entry->TakePage() : PageRef::Make(entry->inline_bytes()));
    slot->set_entry(Entry::PutCold(entry, address, bytes));
  }
  place.finish();
  return true;
}

}  // namespace cairn::search
