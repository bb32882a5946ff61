// The namespaces by name, with their limits. The catalog holds the same, and is changed with it.
//
// Any thread may look one up. Changes need the token, and they take every lock.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/server/server.h"

namespace cairn {

struct Tenant {
  std::shared_ptr<Namespace> space;
  Limits limits;
  bool ordered = false;
};

class Namespaces final : public Feature {
 public:
  static constexpr std::string_view kDefaultName = "default";

  explicit Namespaces(Server& server);

  absl::Status Load(Transaction& transaction) override;
  absl::Status FollowCatalog(Transaction& transaction, std::span<const CatalogChange> changes) override;

  Result<Tenant> Find(std::string_view name) const;
  std::vector<std::string> Names() const;
  std::string NameOf(const Namespace& space) const;

  Status Create(Transaction& transaction, std::string_view name, Tenant tenant);
  // The tenant is as Find() gave it, with new settings.
  void Define(Transaction& transaction, std::string_view name, const Tenant& tenant);
  // Closes the connections that are in it.
  void Drop(Transaction& transaction, std::string_view name, const Tenant& tenant);

 private:
  void Adopt(Store& store, std::string_view name, const Tenant& tenant);

  void Forget(Transaction& transaction, std::string_view name, const Tenant& tenant);

  Server& server_;
  mutable std::mutex mutex_;
  std::map<std::string, Tenant, std::less<>> tenants_;
  std::map<NamespaceId, std::string> names_;
  NamespaceId last_id_ = kCatalogNamespace;  // None is used twice.
};

Family NamespaceCommands();

}  // namespace cairn
