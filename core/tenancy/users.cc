#include "core/tenancy/users.h"

#include <fmt/format.h>

#include "core/server/info_writer.h"
#include "core/server/worker.h"
#include "core/tenancy/namespaces.h"

namespace cairn {
namespace {

constexpr Error kLoading("LOADING Redis is loading the dataset in memory");

struct Identity final : Session::State {
  std::shared_ptr<const User> user;
  bool provisional = false;  // Since before recovery ended.
  bool gave_password = false;
  std::string vouched_for;  // While it is provisional.
};

// Null if it has gone.
std::shared_ptr<Namespace> NamespaceNamed(const Server& server, std::string_view name) {
  Result<Tenant> tenant = server.feature<Namespaces>().Find(name);
  return tenant.ok() ? tenant->space : nullptr;
}

bool IsGreeting(const CommandInfo& command) {
  return command.name == "info" || ((command.categories & category::kConnection) != 0 &&
                                    !command.Has(command_flag::kAdmin) && command.name != "client|tracking");
}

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

Users::Users(Server& server) : server_(server), accounts_(server) {
  server.commands().Add(AclCommands());
  server.set_authenticator(*this);
}

absl::Status Users::Load(Transaction& transaction) {
  TRY(accounts_.Load(transaction));
  loaded_ = true;
  server_.RefreshSessions();
  return absl::OkStatus();
}

absl::Status Users::FollowCatalog(Transaction&, std::span<const CatalogChange> changes) {
  if (TRY(accounts_.Follow(changes))) server_.RefreshSessions();
  return absl::OkStatus();
}

void Users::Announce(Session& author) {
  server_.RefreshSessions();
  Refresh(author);
}

void Users::Configure(const Config& config, const Config& old) {
  if (config.password_changes == old.password_changes) return;
  accounts_.SetDefaultPassword(config.password);
  server_.RefreshSessions();
}

bool Users::IsOpen() const {
  const std::shared_ptr<const User> user = accounts_.Find(Accounts::kDefaultName);
  return user->enabled() && user->needs_no_password();
}

void Users::Begin(Session& session) {
  Identity& identity = session.state<Identity>();
  identity.provisional = !loaded_;
  // RESET must not be a way out of a namespace.
  const std::shared_ptr<const User> user = accounts_.Find(Accounts::kDefaultName);
  session.Set(Mode::kUnauthenticated, session.was_confined || !user->enabled() || !user->needs_no_password());
  SignIn(session, user, session.space());
}

// `space` is for a user that is not bound to one.
void Users::SignIn(Session& session, const std::shared_ptr<const User>& user,
                   std::shared_ptr<Namespace> space) {
  Identity& identity = session.state<Identity>();
  identity.user = user;
  if (const std::optional<std::string>& name = user->bound_namespace()) {
    if (std::shared_ptr<Namespace> bound = NamespaceNamed(server_, *name)) {
      space = std::move(bound);
    } else {
      session.Set(Mode::kUnauthenticated, true);
    }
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
  if (!loaded_ && (name != Accounts::kDefaultName || server_.config()->password.empty())) return kLoading;
  const std::shared_ptr<const User> user = accounts_.Find(name);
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
  const std::shared_ptr<const User> user = accounts_.Find(name);
  const std::shared_ptr<Namespace> space = user && user->enabled() ? SpaceFor(session, *user) : nullptr;
  space ? Admit(session, user, space)
        : log_.Add(session, "NULL", name, {Denial::Reason::kAuth, "certificate"}, Origin::kClient);
}

std::shared_ptr<Namespace> Users::SpaceFor(Session& session, const User& user) const {
  if (!user.bound_namespace())
    return session.In(Mode::kConfined) ? server_.default_namespace() : session.space();
  return NamespaceNamed(server_, *user.bound_namespace());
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
  const std::shared_ptr<const User> user = accounts_.Find(identity.user->name());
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
  if (stays && user->bound_namespace())
    stays = NamespaceNamed(server_, *user->bound_namespace()) == session.space();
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

}  // namespace cairn
