// The server's own definitions, such as namespaces and users: named strings of several kinds, which
// are logged and checkpointed as keys that no client can reach. The transaction needs the token.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/store/transaction.h"

namespace cairn {

class Catalog {
 public:
  // `kind` is a literal with no colon.
  Catalog(Transaction& transaction, std::string_view kind) : transaction_(transaction), kind_(kind) {}

  void Put(std::string_view name, std::string_view definition);
  void Erase(std::string_view name);
  // By name. It fails if one lies on a damaged part of the disk.
  absl::StatusOr<std::map<std::string, std::string>> ReadAll();

 private:
  std::string KeyOf(std::string_view name) const;

  Transaction& transaction_;
  const std::string_view kind_;
};

}  // namespace cairn
