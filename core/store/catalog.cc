#include "core/store/catalog.h"

#include "core/store/key.h"

namespace cairn {

std::string Catalog::KeyOf(std::string_view name) const { return fmt::format("{}:{}", kind_, name); }

void Catalog::Put(std::string_view name, std::string_view definition) {
  transaction_.OpenCatalog(KeyOf(name)).SetValue(Type::kString, definition, kNever);
}

void Catalog::Erase(std::string_view name) { transaction_.OpenCatalog(KeyOf(name)).Delete(); }

std::set<std::string> Catalog::Keys(Transaction& transaction) {
  transaction.LockAll();
  std::set<std::string> keys;
  Keyspace* const keyspace = transaction.store().NamespaceById(kCatalogNamespace)->keyspace(0);
  for (ScanPosition at = 0; keyspace != nullptr && at < kScanEnd;) {
    at = keyspace->Visit(at, Table::kMaxBuckets,
                         [&](const Slot& slot, uint64_t) { keys.emplace(slot.entry()->name()); });
  }
  return keys;
}

absl::StatusOr<std::vector<CatalogChange>> Catalog::Read(Transaction& transaction,
                                                         const std::set<std::string>& keys) try {
  std::vector<CatalogChange> changes;
  for (const std::string& name : keys) {
    const size_t colon = name.find(':');
    CatalogChange& change =
        changes.emplace_back(CatalogChange{name.substr(0, colon), name.substr(colon + 1)});
    if (const Key key = transaction.OpenCatalog(name); key.exists()) change.definition = key.Bytes();
  }
  return changes;
} catch (const PageDamage& damage) {
  return damage.status;
}

absl::StatusOr<std::map<std::string, std::string>> Catalog::ReadAll() {
  std::set<std::string> keys = Keys(transaction_);
  std::erase_if(keys, [prefix = KeyOf("")](const std::string& key) { return !key.starts_with(prefix); });
  std::map<std::string, std::string> definitions;
  for (CatalogChange& found : TRY(Read(transaction_, keys)))
    definitions[found.name] = *std::move(found.definition);
  return definitions;
}

}  // namespace cairn
