#include "core/tenancy/namespaces.h"

#include <sstream>

#include "core/store/catalog.h"
#include "resp/text.h"

namespace cairn {
namespace {

// A definition is "id max-keys max-bytes rate burst".
constexpr std::string_view kKind = "namespace";
constexpr std::string_view kLastIdKind = "last-namespace";
constexpr size_t kMaxNameBytes = 255;
constexpr NamespaceId kLastPossibleId = kAnnexBit - 1;

}  // namespace

Namespaces::Namespaces(Server& server) {
  server.commands().Add(NamespaceCommands());
  Adopt(server.engine().store(), kDefaultName, {server.default_namespace()});
}

absl::Status Namespaces::Load(Transaction& transaction) {
  for (const auto& [name, definition] : TRY(Catalog(transaction, kKind).ReadAll())) {
    NamespaceId id = 0;
    Limits limits;
    if (!(std::istringstream(definition) >> id >> limits.max_keys >> limits.max_bytes >>
          limits.writes_per_second >> limits.burst)) {
      return absl::DataLossError("cannot read the definition of the namespace " + resp::Quote(name));
    }
    Adopt(transaction.store(), name, {transaction.store().NamespaceById(id), limits});
  }
  for (const auto& [name, id] : TRY(Catalog(transaction, kLastIdKind).ReadAll())) last_id_ = std::stoul(id);
  return absl::OkStatus();
}

void Namespaces::Adopt(Store& store, std::string_view name, const Tenant& tenant) {
  store.SetLimits(*tenant.space, tenant.limits);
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

Status Namespaces::Create(Transaction& transaction, std::string_view name, const Limits& limits) {
  if (name.empty() || name.size() > kMaxNameBytes || name.find('\0') != std::string_view::npos) {
    return Error("ERR a namespace's name is 1 to 255 bytes, none of them NUL");
  }
  if (Find(name).ok()) return Error::Format("ERR the namespace {} exists already", resp::Quote(name));
  if (last_id_ == kLastPossibleId) return Error("ERR this store has used up its namespace ids");
  transaction.LockAll();
  Catalog(transaction, kLastIdKind).Put("", std::to_string(++last_id_));
  Define(transaction, name, {transaction.store().NamespaceById(last_id_), limits});
  return {};
}

void Namespaces::Define(Transaction& transaction, std::string_view name, const Tenant& tenant) {
  transaction.LockAll();
  const Limits& limits = tenant.limits;
  Catalog(transaction, kKind)
      .Put(name, fmt::format("{} {} {} {} {}", tenant.space->id(), limits.max_keys, limits.max_bytes,
                             limits.writes_per_second, limits.burst));
  Adopt(transaction.store(), name, tenant);
}

void Namespaces::Drop(Transaction& transaction, std::string_view name, const Tenant& tenant) {
  transaction.LockAll();
  transaction.store().SetLimits(*tenant.space, {});
  for (Database db = 0; db < kDatabases; ++db) transaction.Clear(*tenant.space, db);
  Catalog(transaction, kKind).Erase(name);
  transaction.store().Forget(*tenant.space);
  const std::lock_guard lock(mutex_);
  tenants_.erase(tenants_.find(name));
  names_.erase(tenant.space->id());
}

}  // namespace cairn
