// The latest slow commands. Each namespace's tenants have a log of their own, and operators have one
// of everything, so that no tenant can crowd out or reset another's entries. Any worker may call it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/server/feature.h"

namespace cairn {

class Server;

class SlowLog final : public Feature {
 public:
  struct SlowCommand {
    int64_t unix_seconds = 0;
    int64_t micros = 0;
    std::vector<std::string> words;
    std::string peer;
    std::string client_name;
  };
  struct Numbered {
    int64_t id = 0;
    std::shared_ptr<const SlowCommand> command;
  };

  explicit SlowLog(Server&) {}

  // All three use the log that the session may see.
  std::vector<Numbered> Latest(const Session& session, size_t count);
  size_t Length(const Session& session);
  void Reset(const Session& session);

  void Configure(const Config& config, const Config& old) override;
  void NoteSlow(Session& session, const Request& request, int64_t micros) override;

 private:
  struct Log {
    std::deque<Numbered> entries;  // Newest first.
    int64_t next_id = 0;

    void Trim(size_t length) { entries.resize(std::min(entries.size(), length)); }
  };

  Log& LogOf(const Session& session);

  std::mutex mutex_;
  std::map<std::optional<NamespaceId>, Log> logs_;  // The operators' has no namespace.
};

}  // namespace cairn
