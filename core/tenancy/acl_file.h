// Users as text: ACL LIST's lines, which are also those of the file that `aclfile` names.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/tenancy/user.h"

namespace cairn {

using UserMap = std::map<std::string, std::shared_ptr<const User>, std::less<>>;

bool IsUserName(std::string_view name);
std::string AclLine(const User& user);
// An error names the line.
absl::StatusOr<UserMap> ParseAclFile(std::string_view path, std::string_view text,
                                     const CommandTable& commands);

}  // namespace cairn
