#include "core/tenancy/users.h"

#include <fmt/format.h>

#include "core/server/connection.h"
#include "core/server/info_writer.h"
#include "core/server/worker.h"
#include "core/store/catalog.h"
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

constexpr Error kLoading("LOADING Redis is loading the dataset in memory");

struct Identity final : Session::State {
  std::shared_ptr<const User> user;
  bool provisional = false;  // Since before recovery ended.
  bool gave_password = false;
  std::string vouched_for;  // While it is provisional.
};

bool IsGreeting(const CommandInfo& command) {
  return command.name == "info" || ((command.categories & category::kConnection) != 0 &&
                                    !command.Has(command_flag::kAdmin) && command.name != "client|tracking");
}

std::string Fingerprint(std::string_view text) { return std::to_string(HashName(text, 0)); }

Error ErrorFrom(const absl::Status& status) { return Error::Format("ERR {}", std::string(status.message())); }

}  // namespace

const User& UserOf(Session& session) { return *session.state<Identity>().user; }

std::string DenialText(const User& user, const Denial& denial, bool names_object) {
  if (denial.reason == Denial::Reason::kCommand) {
    return fmt::format("User {} has no permissions to run the '{}' command", user.name(), denial.object);
  }
  const std::string_view noun = denial.reason == Denial::Reason::kKey ? "key" : "channel";
  if (!names_object) return fmt::format("No permissions to access a {}", noun);
  return fmt::format("User {} has no permissions to access the '{}' {}", user.name(), denial.object, noun);
}

Users::Users(Server& server) : server_(server) {
  server.commands().Add(AclCommands());
  server.set_authenticator(*this);
  users_.emplace(kDefaultName,
                 std::make_shared<User>(User::Unrestricted(std::string(kDefaultName), server.commands())));
  SetDefaultPassword(server.config()->password);
}

absl::Status Users::Load(Transaction& transaction) {
  std::string text;
  for (const auto& [name, line] : TRY(Catalog(transaction, kKind).ReadAll())) text += line + '\n';
  for (auto& [name, user] : TRY(ParseAclFile("the stored users", text, server_.commands()))) {
    const std::lock_guard lock(mutex_);
    users_[name] = user;
  }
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
  loaded_ = true;
  server_.RefreshSessions();
  return absl::OkStatus();
}

// Those that this server's own files define stay as they are.
absl::Status Users::FollowCatalog(Transaction&, std::span<const CatalogChange> changes) {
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
      user = User::Unrestricted(change.name, server_.commands());
    }
    if (change.name == kDefaultName && !config->password.empty())
      user = WithPassword(*user, config->password);
    if (const std::shared_ptr<const User> old = Find(change.name); old && user)
      user = user->InAccountOf(*old);
    const std::lock_guard lock(mutex_);
    user ? void(users_[change.name] = std::make_shared<User>(*std::move(user)))
         : void(users_.erase(change.name));
  }
  if (changed) server_.RefreshSessions();
  return absl::OkStatus();
}

void Users::Configure(const Config& config, const Config& old) {
  if (config.password_changes == old.password_changes) return;
  SetDefaultPassword(config.password);
  server_.RefreshSessions();
}

User Users::WithPassword(User user, std::string_view password) const {
  const std::string rule = password.empty() ? "nopass" : fmt::format(">{}", password);
  CHECK(!user.Apply(std::array<std::string_view, 2>{"resetpass", rule}, server_.commands()));
  return user;
}

void Users::SetDefaultPassword(std::string_view password) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const User>& slot = users_.find(kDefaultName)->second;
  slot = std::make_shared<User>(WithPassword(*slot, password));
}

std::shared_ptr<const User> Users::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = users_.find(name);
  return found == users_.end() ? nullptr : found->second;
}

UserMap Users::All() const {
  const std::lock_guard lock(mutex_);
  return users_;
}

bool Users::IsOpen() const {
  const std::shared_ptr<const User> user = Find(kDefaultName);
  return user->enabled() && user->needs_no_password();
}

void Users::Begin(Session& session) {
  Identity& identity = session.state<Identity>();
  identity.provisional = !loaded_;
  // RESET must not be a way out of a namespace.
  const std::shared_ptr<const User> user = Find(kDefaultName);
  session.Set(Mode::kUnauthenticated, session.was_confined || !user->enabled() || !user->needs_no_password());
  SignIn(session, user, session.space());
}

// `space` is for a user that is not bound to one.
void Users::SignIn(Session& session, const std::shared_ptr<const User>& user,
                   std::shared_ptr<Namespace> space) {
  Identity& identity = session.state<Identity>();
  identity.user = user;
  if (const std::optional<std::string>& name = user->bound_namespace()) {
    Result<Tenant> tenant = server_.feature<Namespaces>().Find(*name);
    tenant.ok() ? void(space = tenant->space) : session.Set(Mode::kUnauthenticated, true);
    session.was_confined |= !session.In(Mode::kUnauthenticated);
  }
  session.Select(std::move(space), session.db());
  session.Set(Mode::kConfined, user->bound_namespace() || identity.provisional);
  session.Set(Mode::kGuarded, !user->allows_everything() || identity.provisional);
  session.client().labels.Update([&](ClientLabels& labels) { labels.user = user->name(); });
}

void Users::Enter(Session& session, std::shared_ptr<Namespace> space) {
  if (space == session.space()) return;
  const Identity identity = session.state<Identity>();
  const resp::Protocol protocol = session.protocol();
  const Database db = session.db();
  session.End();
  session.Begin();
  session.set_protocol(protocol);
  session.Select(space, db);
  session.Set(Mode::kUnauthenticated, false);
  session.state<Identity>() = identity;
  SignIn(session, identity.user, std::move(space));
}

Status Users::Authenticate(Session& session, std::string_view name, std::string_view password) {
  if (!loaded_ && (name != kDefaultName || server_.config()->password.empty())) return kLoading;
  const std::shared_ptr<const User> user = Find(name);
  const std::shared_ptr<Namespace> space =
      user && user->Accepts(password) ? SpaceFor(session, *user) : nullptr;
  bool accepted = space != nullptr;
  // Leaving a namespace takes a real password.
  if (accepted && session.was_confined && user->needs_no_password()) {
    accepted = user->bound_namespace() && space == session.space();
  }
  if (!accepted) {
    log_.Add(session, session.worker().dispatcher().outermost_command().name, name,
             {Denial::Reason::kAuth, "AUTH"}, Origin::kClient);
    return Error("WRONGPASS invalid username-password pair or user is disabled.");
  }
  if (session.In(Mode::kInMulti) && space != session.space())
    return Error("ERR a transaction cannot change namespace");
  Admit(session, user, space);
  return {};
}

void Users::Vouch(Session& session, std::string_view name) {
  if (Identity& identity = session.state<Identity>(); identity.provisional) {
    identity.vouched_for = name;
    // So that it is told -LOADING, and not to authenticate.
    session.Set(Mode::kUnauthenticated, false);
    return Refresh(session);
  }
  const std::shared_ptr<const User> user = Find(name);
  const std::shared_ptr<Namespace> space = user && user->enabled() ? SpaceFor(session, *user) : nullptr;
  space ? Admit(session, user, space)
        : log_.Add(session, "NULL", name, {Denial::Reason::kAuth, "certificate"}, Origin::kClient);
}

std::shared_ptr<Namespace> Users::SpaceFor(Session& session, const User& user) const {
  if (!user.bound_namespace())
    return session.In(Mode::kConfined) ? server_.default_namespace() : session.space();
  Result<Tenant> tenant = server_.feature<Namespaces>().Find(*user.bound_namespace());
  return tenant.ok() ? tenant->space : nullptr;
}

void Users::Admit(Session& session, const std::shared_ptr<const User>& user,
                  const std::shared_ptr<Namespace>& space) {
  Identity& identity = session.state<Identity>();
  identity.user = user;
  identity.vouched_for.clear();
  identity.gave_password = true;
  session.Set(Mode::kUnauthenticated, false);
  space == session.space() ? SignIn(session, user, space) : Enter(session, space);
}

void Users::Refresh(Session& session) {
  Identity& identity = session.state<Identity>();
  const std::shared_ptr<const User> user = Find(identity.user->name());
  if (identity.provisional) {
    if (!loaded_) return;
    identity.provisional = false;
    session.Set(Mode::kUnauthenticated,
                !user->enabled() || !(user->needs_no_password() || identity.gave_password));
    SignIn(session, user, session.space());
    if (!identity.vouched_for.empty()) Vouch(session, std::exchange(identity.vouched_for, {}));
    return;
  }
  if (user == identity.user) return;
  // What it has set up belongs to the namespace that it is in, so it cannot be carried over.
  bool stays = user && user->IsSameAccountAs(*identity.user) &&
               user->bound_namespace() == identity.user->bound_namespace();
  if (stays && user->bound_namespace()) {
    Result<Tenant> tenant = server_.feature<Namespaces>().Find(*user->bound_namespace());
    stays = tenant.ok() && tenant->space == session.space();
  }
  for (Feature* feature : server_.features()) {
    feature->ForEachChannel(session, [&](std::string_view channel, bool is_pattern) {
      stays = stays && user->MayUseChannel(channel, is_pattern);
    });
  }
  stays ? SignIn(session, user, session.space()) : session.CloseAfterReply();
}

Status Users::Permit(Session& session, const Request& request, Origin origin) {
  const Identity& identity = session.state<Identity>();
  if (identity.provisional) return IsGreeting(*request.command) ? Status() : kLoading;
  const std::optional<Denial> denial = identity.user->Check(request);
  if (!denial) return {};
  const CommandInfo& sent =
      origin == Origin::kClient ? *request.command : session.worker().dispatcher().outermost_command();
  log_.Add(session, sent.name, identity.user->name(), *denial, origin);
  if (!denial->sort_option.empty()) {
    return Error::Format("ERR {} option of SORT denied due to insufficient ACL permissions.",
                         denial->sort_option);
  }
  if (origin == Origin::kScript)
    return Error::Format("ERR ACL failure in script: {}", DenialText(*identity.user, *denial, false));
  if (origin == Origin::kClient)
    return Error::Format("NOPERM {}", DenialText(*identity.user, *denial, false));
  constexpr std::array<std::string_view, 3> kReasons = {
      "no permission to execute the command or subcommand", "no permission to touch the specified keys",
      "no permission to access one of the channels used as arguments"};
  return Error::Format(
      "NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. This "
      "command is no longer allowed for the following reason: {}",
      kReasons[static_cast<size_t>(denial->reason)]);
}

void Users::AddInfo(Session& session, InfoWriter& info) {
  if (!session.In(Mode::kConfined) && info.Section("Stats")) log_.AddInfo(info);
}

void Users::Announce(Session* author) {
  server_.RefreshSessions();
  if (author != nullptr) Refresh(*author);
}

Status Users::CheckBinding(const User& user) const {
  if (user.bound_namespace()) TRY(server_.feature<Namespaces>().Find(*user.bound_namespace()));
  return {};
}

Status Users::Define(Session& session, User user) {
  TRY(CheckBinding(user));
  const std::string name = user.name();
  Catalog(session.store(), kKind).Put(name, AclLine(user));
  {
    const std::lock_guard lock(mutex_);
    users_[name] = std::make_shared<User>(std::move(user));
  }
  Announce(&session);
  return {};
}

void Users::Delete(Session& session, std::span<const std::string> names) {
  for (const std::string& name : names) {
    Catalog(session.store(), kKind).Erase(name);
    const std::lock_guard lock(mutex_);
    users_.erase(name);
  }
  Announce(&session);
}

Status Users::DeleteBoundTo(Session& session, std::string_view namespace_name) {
  std::vector<std::string> names;
  for (const auto& [name, user] : All()) {
    if (user->bound_namespace() != namespace_name) continue;
    if (name == kDefaultName) return Error("ERR the default user is bound to that namespace");
    names.push_back(name);
  }
  if (!names.empty()) Delete(session, names);
  return {};
}

// What ACL commands have done to a user holds until its line is edited or removed.
absl::Status Users::AdoptLines(Transaction& transaction, const std::vector<Directive>& lines) {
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
    const std::lock_guard lock(mutex_);
    users_.erase(name);
    if (name == kDefaultName)
      users_[name] = std::make_shared<User>(User::Unrestricted(name, server_.commands()));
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
    if (const std::shared_ptr<const User> old = Find(name)) user = user.InAccountOf(*old);
    applied.Put(name, fingerprint);
    stored.Put(name, AclLine(user));
    const std::lock_guard lock(mutex_);
    users_[name] = std::make_shared<User>(std::move(user));
  }
  return absl::OkStatus();
}

std::vector<std::string> Users::LinesForConfig() const {
  const std::shared_ptr<const Config> config = server_.config();
  std::vector<std::string> lines;
  if (!config->acl_file.empty() || (config->users.empty() && config->keeps_files())) return lines;
  for (const auto& [name, user] : All()) {
    // Without files, its namespace will not be there after a restart.
    if (config->keeps_files() || !user->bound_namespace()) lines.push_back(AclLine(*user));
  }
  return lines;
}

std::string Users::FilePath() const {
  const std::shared_ptr<const Config> config = server_.config();
  return config->Locate(config->acl_file);
}

absl::Status Users::AdoptFile(Transaction& transaction, bool only_if_edited) {
  const std::string path = FilePath();
  const std::optional<std::string> text = TRY(io::ReadIfPresent(server_.engine().files(), path));
  if (!text) return absl::NotFoundError(fmt::format("the ACL file {} does not exist", path));
  if (only_if_edited && TRY(Catalog(transaction, kFileKind).ReadAll())[""] == Fingerprint(*text))
    return absl::OkStatus();

  UserMap users = TRY(ParseAclFile(path, *text, server_.commands()));
  for (auto& [name, user] : users) {
    if (const std::shared_ptr<const User> old = Find(name))
      user = std::make_shared<User>(user->InAccountOf(*old));
    if (const Status bound = CheckBinding(*user); !bound.ok()) {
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

Status Users::LoadFile(Session& session) {
  if (const absl::Status status = AdoptFile(session.store(), /*only_if_edited=*/false); !status.ok())
    return ErrorFrom(status);
  Announce(&session);
  return {};
}

Status Users::SaveFile(Session& session) {
  std::string text;
  for (const auto& [name, user] : All()) text += AclLine(*user) + '\n';
  const absl::Status status = io::ReplaceFile(server_.engine().files(), FilePath(), text);
  if (!status.ok()) return ErrorFrom(status);
  Catalog(session.store(), kFileKind).Put("", Fingerprint(text));
  return {};
}

}  // namespace cairn
