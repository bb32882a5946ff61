#include "core/tenancy/namespaces.h"

#include <sstream>

#include "core/server/connection.h"
#include "core/store/catalog.h"
#include "resp/text.h"

namespace cairn {
namespace {

// A definition is "id max-keys max-bytes rate burst", and then " ordered" if it is.
constexpr std::string_view kKind = "namespace";
constexpr std::string_view kLastIdKind = "last-namespace";
constexpr size_t kMaxNameBytes = 255;
constexpr NamespaceId kLastPossibleId = kStagingBit - 1;

struct Definition {
  NamespaceId id = kDefaultNamespace;
  Limits limits;
  bool ordered = false;
};

absl::StatusOr<Definition> Parse(std::string_view name, const std::string& text) {
  Definition definition{.ordered = text.ends_with(" ordered")};
  Limits& limits = definition.limits;
  if (std::istringstream(text) >> definition.id >> limits.max_keys >> limits.max_bytes >>
      limits.writes_per_second >> limits.burst) {
    return definition;
  }
  return absl::DataLossError("cannot read the definition of the namespace " + resp::Quote(name));
}

}  // namespace

Namespaces::Namespaces(Server& server) : server_(server) {
  server.commands().Add(NamespaceCommands());
  Adopt(server.engine().store(), kDefaultName, {server.default_namespace()});
}

absl::Status Namespaces::Load(Transaction& transaction) {
  return FollowCatalog(transaction, TRY(Catalog::Everything(transaction)));
}

// Those that have gone go first, because after a snapshot another may have the id.
absl::Status Namespaces::FollowCatalog(Transaction& transaction, std::span<const CatalogChange> changes) {
  std::map<std::string_view, Definition> defined;
  for (const CatalogChange& change : changes) {
    if (change.kind == kLastIdKind)
      last_id_ = change.definition ? std::stoul(*change.definition) : kCatalogNamespace;
    if (change.kind != kKind) continue;
    if (change.definition || change.name == kDefaultName) {
      defined[change.name] = change.definition ? TRY(Parse(change.name, *change.definition)) : Definition();
    }
    const Result<Tenant> old = Find(change.name);
    if (old.ok() && (!defined.contains(change.name) || defined[change.name].id != (*old).space->id()))
      Forget(transaction, change.name, *old);
  }
  for (const auto& [name, definition] : defined) {
    Adopt(transaction.store(), name,
          {transaction.store().NamespaceById(definition.id), definition.limits, definition.ordered});
  }
  return absl::OkStatus();
}

void Namespaces::Adopt(Store& store, std::string_view name, const Tenant& tenant) {
  store.SetLimits(*tenant.space, tenant.limits);
  store.SetOrdered(*tenant.space, tenant.ordered);
  const std::lock_guard lock(mutex_);
  tenants_.insert_or_assign(std::string(name), tenant);
  names_[tenant.space->id()] = name;
}

Result<Tenant> Namespaces::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = tenants_.find(name);
  if (found == tenants_.end())
    return Error::Format("ERR no such namespace {}", resp::Quote(name.substr(0, kMaxNameBytes)));
  return found->second;
}

std::vector<std::string> Namespaces::Names() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  names.reserve(tenants_.size());
  for (const auto& [name, tenant] : tenants_) names.push_back(name);
  return names;
}

std::string Namespaces::NameOf(const Namespace& space) const {
  const std::lock_guard lock(mutex_);
  const auto found = names_.find(space.id());
  return found == names_.end() ? "" : found->second;
}

Status Namespaces::Create(Transaction& transaction, std::string_view name, Tenant tenant) {
  if (name.empty() || name.size() > kMaxNameBytes || name.find('\0') != std::string_view::npos) {
    return Error("ERR a namespace's name is 1 to 255 bytes, none of them NUL");
  }
  if (Find(name).ok()) return Error::Format("ERR the namespace {} exists already", resp::Quote(name));
  if (last_id_ == kLastPossibleId) return Error("ERR this store has used up its namespace ids");
  transaction.LockAll();
  Catalog(transaction, kLastIdKind).Put("", std::to_string(++last_id_));
  tenant.space = transaction.store().NamespaceById(last_id_);
  Define(transaction, name, tenant);
  return {};
}

void Namespaces::Define(Transaction& transaction, std::string_view name, const Tenant& tenant) {
  transaction.LockAll();
  const Limits& limits = tenant.limits;
  Catalog(transaction, kKind)
      .Put(name, fmt::format("{} {} {} {} {}{}", tenant.space->id(), limits.max_keys, limits.max_bytes,
                             limits.writes_per_second, limits.burst, tenant.ordered ? " ordered" : ""));
  Adopt(transaction.store(), name, tenant);
}

void Namespaces::Drop(Transaction& transaction, std::string_view name, const Tenant& tenant) {
  transaction.LockAll();
  Catalog(transaction, kKind).Erase(name);
  Forget(transaction, name, tenant);
}

void Namespaces::Forget(Transaction& transaction, std::string_view name, const Tenant& tenant) {
  transaction.store().SetLimits(*tenant.space, {});
  for (Database db = 0; db < kDatabases; ++db) transaction.Clear(*tenant.space, db);
  transaction.Forget(*tenant.space);
  for (Feature* feature : server_.features()) feature->ForgetNamespace(transaction, *tenant.space);
  for (const std::shared_ptr<Client>& client : server_.clients().All()) {
    if (client->activity.Get().space != tenant.space->id()) continue;
    server_.PostTo(client->worker, client->id, [space = tenant.space](Connection& connection) {
      if (connection.session().space() == space) connection.Close();
    });
  }
  const std::lock_guard lock(mutex_);
  tenants_.erase(tenants_.find(name));
  names_.erase(tenant.space->id());
}

}  // namespace cairn
