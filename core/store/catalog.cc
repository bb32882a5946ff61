#include "core/store/catalog.h"

#include "core/store/key.h"

namespace cairn {

std::string Catalog::KeyOf(std::string_view name) const { return fmt::format("{}:{}", kind_, name); }

void Catalog::Put(std::string_view name, std::string_view definition) {
  transaction_.OpenCatalog(KeyOf(name)).SetValue(Type::kString, definition, kNever);
}

void Catalog::Erase(std::string_view name) { transaction_.OpenCatalog(KeyOf(name)).Delete(); }

absl::StatusOr<std::map<std::string, std::string>> Catalog::ReadAll() {
  transaction_.LockAll();
  const std::string prefix = KeyOf("");
  std::map<std::string, std::string> definitions;
  Keyspace* const keyspace = transaction_.store().NamespaceById(kCatalogNamespace)->keyspace(0);
  for (ScanPosition at = 0; keyspace != nullptr && at < kScanEnd;) {
    at = keyspace->Visit(at, Table::kMaxBuckets, [&](const Slot& slot, uint64_t) {
      const std::string_view key = slot.entry()->name();
      if (key.starts_with(prefix)) definitions.emplace(key.substr(prefix.size()), "");
    });
  }
  try {
    for (auto& [name, definition] : definitions) definition = transaction_.OpenCatalog(KeyOf(name)).Bytes();
  } catch (const PageDamage& damage) {
    return damage.status;
  }
  return definitions;
}

}  // namespace cairn
