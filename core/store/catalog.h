// The server's own definitions, such as namespaces and users: named strings of several kinds, which
// are logged and checkpointed as keys that no client can reach. The transaction needs the token.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/store/transaction.h"

namespace cairn {

struct CatalogChange {
  std::string kind;
  std::string name;
  std::optional<std::string> definition;  // Nothing if it is gone.
};

class Catalog {
 public:
  static constexpr KeyspaceId kKeyspace = kCatalogNamespace * kDatabases;

  // The keys that hold the definitions, and how those of some keys stand. Reading fails on a damaged disk.
  static std::set<std::string> Keys(Transaction& transaction);
  static absl::StatusOr<std::vector<CatalogChange>> Read(Transaction& transaction,
                                                         const std::set<std::string>& keys);
  static absl::StatusOr<std::vector<CatalogChange>> Everything(Transaction& transaction) {
    return Read(transaction, Keys(transaction));
  }

  // `kind` has no colon, and outlives this.
  Catalog(Transaction& transaction, std::string_view kind) : transaction_(transaction), kind_(kind) {}

  void Put(std::string_view name, std::string_view definition);
  void Erase(std::string_view name);
  // By name.
  absl::StatusOr<std::map<std::string, std::string>> ReadAll();

 private:
  std::string KeyOf(std::string_view name) const;

  Transaction& transaction_;
  const std::string_view kind_;
};

}  // namespace cairn
