// Which user each session is, and what that lets it do.
//
// Invariant: a session runs no command under rules that were replaced before its batch began, and a
// session whose user is bound to a namespace is in that namespace. Until recovery has brought back
// the users, sessions may only greet the server. Any worker may call it.
#pragma once

#include <atomic>

#include "core/server/server.h"
#include "core/server/session.h"
#include "core/tenancy/accounts.h"
#include "core/tenancy/denial_log.h"

namespace cairn {

class Users final : public Feature, public Authenticator {
 public:
  explicit Users(Server& server);

  absl::Status Load(Transaction& transaction) override;
  absl::Status FollowCatalog(Transaction& transaction, std::span<const CatalogChange> changes) override;
  void Configure(const Config& config, const Config& old) override;
  void Begin(Session& session) override;
  void Refresh(Session& session) override;
  Status Permit(Session& session, const Request& request, Origin origin) override;
  void AddInfo(Session& session, InfoWriter& info) override;

  bool HasUser(std::string_view name) const override { return accounts_.Find(name) != nullptr; }
  bool IsOpen() const override;
  std::vector<std::string> LinesForConfig() const override { return accounts_.LinesForConfig(); }
  void Vouch(Session& session, std::string_view name) override;
  Status Authenticate(Session& session, std::string_view name, std::string_view password) override;

  // Moves a session to another namespace. Its watches, subscriptions and the like stay behind.
  void Enter(Session& session, std::shared_ptr<Namespace> space);

  // After a command has changed the accounts: puts every session under the new rules, its own at once.
  void Announce(Session& author);

  Accounts& accounts() { return accounts_; }
  DenialLog& log() { return log_; }

 private:
  void SignIn(Session& session, const std::shared_ptr<const User>& user, std::shared_ptr<Namespace> space);
  // Where the session would be as that user. Null if the user's namespace has gone.
  std::shared_ptr<Namespace> SpaceFor(Session& session, const User& user) const;
  void Admit(Session& session, const std::shared_ptr<const User>& user,
             const std::shared_ptr<Namespace>& space);

  Server& server_;
  Accounts accounts_;
  DenialLog log_;
  std::atomic<bool> loaded_ = false;
};

const User& UserOf(Session& session);
std::string DenialText(const User& user, const Denial& denial, bool names_object);
Family AclCommands();

}  // namespace cairn
