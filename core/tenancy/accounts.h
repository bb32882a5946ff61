// The users by name, as ACL commands, the configuration's lines and the ACL file define them. The catalog
// holds the same, and is changed with it.
//
// Invariant: there is always a default user. Any thread may look one up. Changes need the token, and
// reach the sessions through Users::Announce().
#pragma once

#include <mutex>

#include "core/server/server.h"
#include "core/store/catalog.h"
#include "core/tenancy/acl_file.h"

namespace cairn {

class Accounts {
 public:
  static constexpr std::string_view kDefaultName = "default";

  explicit Accounts(Server& server);

  std::shared_ptr<const User> Find(std::string_view name) const;
  UserMap All() const;
  std::vector<std::string> LinesForConfig() const;

  absl::Status Load(Transaction& transaction);
  // Takes in a primary's changes. Returns whether any was to a user.
  absl::StatusOr<bool> Follow(std::span<const CatalogChange> changes);
  void SetDefaultPassword(std::string_view password);

  Status Define(Transaction& transaction, User user);
  void Delete(Transaction& transaction, std::span<const std::string> names);
  // Returns whether there were any.
  Result<bool> DeleteBoundTo(Transaction& transaction, std::string_view namespace_name);
  Status LoadFile(Transaction& transaction);
  Status SaveFile(Transaction& transaction);

 private:
  User PlainDefault() const;
  User WithPassword(User user, std::string_view password) const;
  // So that the sessions of the user that it replaces go on.
  User InOldAccount(const User& user) const;
  Status CheckBinding(const User& user) const;
  // These two leave the catalog alone.
  void Put(User user);
  void Erase(const std::string& name);

  absl::Status AdoptFile(Transaction& transaction, bool only_if_edited);
  absl::Status AdoptLines(Transaction& transaction, const std::vector<Directive>& lines);
  std::string FilePath() const;

  Server& server_;
  mutable std::mutex mutex_;
  UserMap users_;
};

}  // namespace cairn
