#include "core/tenancy/accounts.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/tenancy/namespaces.h"
#include "io/whole_file.h"

namespace cairn {
namespace {

constexpr std::string_view kKind = "user";
// A hash of the ACL file as it was last loaded or saved.
constexpr std::string_view kFileKind = "acl-file";
// For each user that the configuration defines, a hash of its line as that was last applied. The store's id
// follows, because a replica has other lines.
constexpr std::string_view kLineKind = "user-line";

std::string Fingerprint(std::string_view text) { return std::to_string(HashName(text, 0)); }

Error ErrorFrom(const absl::Status& status) { return Error::Format("ERR {}", std::string(status.message())); }

}  // namespace

Accounts::Accounts(Server& server) : server_(server) {
  Put(WithPassword(PlainDefault(), server.config()->password));
}

User Accounts::PlainDefault() const {
  return User::Unrestricted(std::string(kDefaultName), server_.commands());
}

User Accounts::InOldAccount(const User& user) const {
  const std::shared_ptr<const User> old = Find(user.name());
  return old ? user.InAccountOf(*old) : user;
}

void Accounts::Put(User user) {
  const auto shared = std::make_shared<const User>(std::move(user));
  const std::lock_guard lock(mutex_);
  users_[shared->name()] = shared;
}

void Accounts::Erase(const std::string& name) {
  const std::lock_guard lock(mutex_);
  users_.erase(name);
}

User Accounts::WithPassword(User user, std::string_view password) const {
  const std::string rule = password.empty() ? "nopass" : fmt::format(">{}", password);
  CHECK(!user.Apply(std::array<std::string_view, 2>{"resetpass", rule}, server_.commands()));
  return user;
}

void Accounts::SetDefaultPassword(std::string_view password) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const User>& slot = users_.find(kDefaultName)->second;
  slot = std::make_shared<User>(WithPassword(*slot, password));
}

std::shared_ptr<const User> Accounts::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = users_.find(name);
  return found == users_.end() ? nullptr : found->second;
}

UserMap Accounts::All() const {
  const std::lock_guard lock(mutex_);
  return users_;
}

absl::Status Accounts::Load(Transaction& transaction) {
  std::string text;
  for (const auto& [name, line] : TRY(Catalog(transaction, kKind).ReadAll())) text += line + '\n';
  for (const auto& [name, user] : TRY(ParseAclFile("the stored users", text, server_.commands()))) Put(*user);
  const std::shared_ptr<const Config> config = server_.config();
  if (!config->acl_file.empty() && !config->users.empty())
    return absl::InvalidArgumentError(config->users[0].where +
                                      ": user: users come from these lines or from aclfile, not both");
  // A replica's catalog is its primary's, so its own users stay in memory.
  const bool is_replica = config->replication.primary.has_value();
  CHECK(transaction.Commit().ok());
  if (is_replica) transaction.undo().Enable();
  TRY(AdoptLines(transaction, config->users));
  if (!config->acl_file.empty()) TRY(AdoptFile(transaction, /*only_if_edited=*/!is_replica));
  if (is_replica) transaction.Doom("ERR undone");
  CHECK(transaction.Commit().ok() != is_replica);
  if (!config->password.empty()) SetDefaultPassword(config->password);
  return absl::OkStatus();
}

// Those that this server's own files define stay as they are.
absl::StatusOr<bool> Accounts::Follow(std::span<const CatalogChange> changes) {
  const std::shared_ptr<const Config> config = server_.config();
  bool changed = false;
  for (const CatalogChange& change : changes) {
    const auto defines_it = [&](const Directive& line) { return line.words[0] == change.name; };
    if (change.kind != kKind || !config->acl_file.empty() ||
        std::any_of(config->users.begin(), config->users.end(), defines_it))
      continue;
    changed = true;
    std::optional<User> user;
    if (change.definition) {
      user =
          *TRY(ParseAclFile("the primary's users", *change.definition, server_.commands())).at(change.name);
    } else if (change.name == kDefaultName) {
      user = PlainDefault();
    }
    if (change.name == kDefaultName && !config->password.empty())
      user = WithPassword(*user, config->password);
    user ? Put(InOldAccount(*user)) : Erase(change.name);
  }
  return changed;
}

Status Accounts::CheckBinding(const User& user) const {
  if (user.bound_namespace()) TRY(server_.feature<Namespaces>().Find(*user.bound_namespace()));
  return {};
}

Status Accounts::Define(Transaction& transaction, User user) {
  TRY(CheckBinding(user));
  Catalog(transaction, kKind).Put(user.name(), AclLine(user));
  Put(std::move(user));
  return {};
}

void Accounts::Delete(Transaction& transaction, std::span<const std::string> names) {
  for (const std::string& name : names) {
    Catalog(transaction, kKind).Erase(name);
    Erase(name);
  }
}

Result<bool> Accounts::DeleteBoundTo(Transaction& transaction, std::string_view namespace_name) {
  std::vector<std::string> names;
  for (const auto& [name, user] : All()) {
    if (user->bound_namespace() != namespace_name) continue;
    if (name == kDefaultName) return Error("ERR the default user is bound to that namespace");
    names.push_back(name);
  }
  Delete(transaction, names);
  return !names.empty();
}

// What ACL commands have done to a user holds until its line is edited or removed.
absl::Status Accounts::AdoptLines(Transaction& transaction, const std::vector<Directive>& lines) {
  std::map<std::string, const Directive*> latest;
  for (const Directive& line : lines) latest[line.words[0]] = &line;
  Catalog stored(transaction, kKind);
  const std::string line_kind = fmt::format("{}-{:x}", kLineKind, server_.engine().store_id());
  Catalog applied(transaction, line_kind);
  auto fingerprints = TRY(applied.ReadAll());
  for (const auto& [name, fingerprint] : fingerprints) {
    if (latest.contains(name)) continue;
    applied.Erase(name);
    stored.Erase(name);
    name == kDefaultName ? Put(PlainDefault()) : Erase(name);
  }
  for (const auto& [name, line] : latest) {
    const std::vector<std::string_view> rules(line->words.begin() + 1, line->words.end());
    const std::string fingerprint = Fingerprint(fmt::to_string(fmt::join(rules, " ")));
    if (fingerprints[name] == fingerprint) continue;
    const auto refuse = [&where = line->where](std::string_view why) {
      return absl::InvalidArgumentError(fmt::format("{}: user: {}", where, why));
    };
    if (!IsUserName(name)) return refuse("a name cannot be empty or have spaces");
    User user(name);
    if (const auto bad = user.Apply(rules, server_.commands())) return refuse(bad->reason);
    if (!CheckBinding(user).ok()) return refuse("it is bound to a namespace that does not exist");
    applied.Put(name, fingerprint);
    stored.Put(name, AclLine(user));
    Put(InOldAccount(user));
  }
  return absl::OkStatus();
}

std::vector<std::string> Accounts::LinesForConfig() const {
  const std::shared_ptr<const Config> config = server_.config();
  std::vector<std::string> lines;
  if (!config->acl_file.empty() || (config->users.empty() && config->keeps_files())) return lines;
  for (const auto& [name, user] : All()) {
    // Without files, its namespace will not be there after a restart.
    if (config->keeps_files() || !user->bound_namespace()) lines.push_back(AclLine(*user));
  }
  return lines;
}

std::string Accounts::FilePath() const {
  const std::shared_ptr<const Config> config = server_.config();
  return config->Locate(config->acl_file);
}

absl::Status Accounts::AdoptFile(Transaction& transaction, bool only_if_edited) {
  const std::string path = FilePath();
  const std::optional<std::string> text = TRY(io::ReadIfPresent(server_.engine().files(), path));
  if (!text) return absl::NotFoundError(fmt::format("the ACL file {} does not exist", path));
  if (only_if_edited && TRY(Catalog(transaction, kFileKind).ReadAll())[""] == Fingerprint(*text))
    return absl::OkStatus();

  UserMap users = TRY(ParseAclFile(path, *text, server_.commands()));
  for (auto& [name, user] : users) {
    user = std::make_shared<User>(InOldAccount(*user));
    if (!CheckBinding(*user).ok()) {
      return absl::InvalidArgumentError(
          fmt::format("{}: the user {} is bound to a namespace that does not exist", path, name));
    }
  }
  // A file that says nothing of the default user must not open it up.
  users.emplace(kDefaultName, Find(kDefaultName));
  Catalog catalog(transaction, kKind);
  for (const auto& [name, user] : All()) catalog.Erase(name);
  for (const auto& [name, user] : users) catalog.Put(name, AclLine(*user));
  Catalog(transaction, kFileKind).Put("", Fingerprint(*text));
  const std::lock_guard lock(mutex_);
  users_ = std::move(users);
  return absl::OkStatus();
}

Status Accounts::LoadFile(Transaction& transaction) {
  const absl::Status status = AdoptFile(transaction, /*only_if_edited=*/false);
  if (!status.ok()) return ErrorFrom(status);
  return {};
}

Status Accounts::SaveFile(Transaction& transaction) {
  std::string text;
  for (const auto& [name, user] : All()) text += AclLine(*user) + '\n';
  const absl::Status status = io::ReplaceFile(server_.engine().files(), FilePath(), text);
  if (!status.ok()) return ErrorFrom(status);
  Catalog(transaction, kFileKind).Put("", Fingerprint(text));
  return {};
}

}  // namespace cairn
