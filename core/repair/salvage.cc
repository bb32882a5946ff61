#include "core/repair/salvage.h"

#include "core/repair/new_store.h"
#include "core/store/collection.h"

namespace cairn {
namespace {

// The new store is not made before the old one has been found, so that a mistyped path leaves nothing behind.
class Copier final : public Survivors {
 public:
  explicit Copier(NewStore& store) : store_(store) {}

  absl::Status PutValue(KeyspaceId keyspace, const Entry& entry, std::string_view bytes) override {
    TRY(KeyOf(keyspace, entry)).SetValue(entry.type(), bytes, entry.deadline());
    return store_.Commit();
  }

  absl::Status PutItems(KeyspaceId keyspace, const Entry& entry, const PackedItems& items) override {
    Collection collection(TRY(KeyOf(keyspace, entry)), entry.type());
    for (size_t i = 0; i < items.size(); ++i) {
      entry.type() == Type::kList ? collection.InsertAt(collection.size(), items[i].value)
                                  : void(collection.Put(items[i]));
    }
    if (collection.key().deadline() != entry.deadline()) collection.key().SetDeadline(entry.deadline());
    return store_.Commit();
  }

 private:
  absl::StatusOr<Key> KeyOf(KeyspaceId keyspace, const Entry& entry) {
    Transaction& transaction = *TRY(store_.Open());
    return transaction.Locate(keyspace, transaction.Hash(entry.name()));
  }

  NewStore& store_;
};

}  // namespace

absl::StatusOr<InspectionTotals> Salvage(const persistence::Environment& environment,
                                         const std::vector<std::string>& directories,
                                         const std::string& target, uint64_t max_memory,
                                         const Findings& findings) {
  NewStore store(environment, target, max_memory);
  TRY(store.CheckEmpty());
  Copier copier(store);
  const InspectionTotals totals = TRY(Inspect(environment, directories, findings, &copier));
  TRY(store.Close());
  return totals;
}

}  // namespace cairn
