// Configuration files in redis.conf's syntax: reading them, and writing settings back. All of it blocks.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/server/config.h"

namespace cairn {

// Applies directives in order. An error begins with where its directive stands.
class ConfigReader {
 public:
  absl::Status ReadFile(const std::string& path);
  // Returns the setting, or null for one that is passed over.
  absl::StatusOr<const Setting*> Apply(const Directive& directive);

  Config& config() { return config_; }

 private:
  absl::Status Set(const Setting& setting, const Directive& directive);
  absl::Status Include(const Directive& directive);

  Config config_;
  std::map<const Setting*, std::string> added_up_;
  unsigned depth_ = 0;
};

// Returns the file's text with the overridden settings in it, and with `user_lines` in place of its users
// if there are any. All other lines stay as they are.
std::string RewriteConfig(std::string_view text, const Config& config,
                          const std::vector<std::string>& user_lines);
// Does so to `config.file`, which keeps its mode and owner. A crash leaves the old text or the new.
absl::Status RewriteConfigFile(const Config& config, const std::vector<std::string>& user_lines);

}  // namespace cairn
