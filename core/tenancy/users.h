// The users, and which of them each session is. The catalog holds the same, and is changed with it.
//
// Invariant: a session runs no command under rules that were replaced before its batch began, and a
// session whose user is bound to a namespace is in that namespace. Until recovery has brought back
// the users, sessions may only greet the server. Any worker may call it; changes need the token.
#pragma once

#include <mutex>

#include "core/server/server.h"
#include "core/server/session.h"
#include "core/tenancy/acl_file.h"
#include "core/tenancy/denial_log.h"

namespace cairn {

class Users final : public Feature, public Authenticator {
 public:
  static constexpr std::string_view kDefaultName = "default";

  explicit Users(Server& server);

  absl::Status Load(Transaction& transaction) override;
  absl::Status FollowCatalog(Transaction& transaction, std::span<const CatalogChange> changes) override;
  void Configure(const Config& config, const Config& old) override;
  void Begin(Session& session) override;
  void Refresh(Session& session) override;
  Status Permit(Session& session, const Request& request, Origin origin) override;
  void AddInfo(Session& session, InfoWriter& info) override;

  bool HasUser(std::string_view name) const override { return Find(name) != nullptr; }
  bool IsOpen() const override;
  std::vector<std::string> LinesForConfig() const override;
  void Vouch(Session& session, std::string_view name) override;
  Status Authenticate(Session& session, std::string_view name, std::string_view password) override;

  // Moves a session to another namespace. Its watches, subscriptions and the like stay behind.
  void Enter(Session& session, std::shared_ptr<Namespace> space);

  std::shared_ptr<const User> Find(std::string_view name) const;
  UserMap All() const;
  DenialLog& log() { return log_; }

  Status Define(Session& session, User user);
  void Delete(Session& session, std::span<const std::string> names);
  Status DeleteBoundTo(Session& session, std::string_view namespace_name);
  Status LoadFile(Session& session);
  Status SaveFile(Session& session);

 private:
  void SignIn(Session& session, const std::shared_ptr<const User>& user, std::shared_ptr<Namespace> space);
  // Where the session would be as that user. Null if the user's namespace has gone.
  std::shared_ptr<Namespace> SpaceFor(Session& session, const User& user) const;
  void Admit(Session& session, const std::shared_ptr<const User>& user,
             const std::shared_ptr<Namespace>& space);
  Status CheckBinding(const User& user) const;
  User WithPassword(User user, std::string_view password) const;
  void SetDefaultPassword(std::string_view password);
  absl::Status AdoptFile(Transaction& transaction, bool only_if_edited);
  absl::Status AdoptLines(Transaction& transaction, const std::vector<Directive>& lines);
  std::string FilePath() const;
  void Announce(Session* author);

  Server& server_;
  DenialLog log_;
  std::atomic<bool> loaded_ = false;
  mutable std::mutex mutex_;
  UserMap users_;
};

const User& UserOf(Session& session);
std::string DenialText(const User& user, const Denial& denial, bool names_object);
Family AclCommands();

}  // namespace cairn
