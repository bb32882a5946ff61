// Lua scripts and functions, for each namespace apart. The catalog holds the libraries' sources.
//
// A script runs under the store's token, so there is at most one at a time, and whoever has the token
// may use any sandbox. What other workers need to know of a long one is under a mutex.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "core/scripting/libraries.h"
#include "core/scripting/script_cache.h"
#include "core/server/server.h"
#include "core/server/session.h"

namespace cairn {

// A script that has run long enough for others to notice.
struct LongScript {
  NamespaceId space = kDefaultNamespace;
  bool is_function = false;
  std::string name;
  std::vector<std::string> command;
  io::Duration started{};
  bool busy = false;  // Past busy-reply-threshold.
  bool killable = true;
  bool killed = false;
};

class Scripting final : public Feature {
 public:
  struct Counts {
    size_t scripts = 0;
    size_t libraries = 0;
    size_t functions = 0;
    size_t script_bytes = 0;
    size_t function_bytes = 0;
  };

  explicit Scripting(Server& server);

  static Scripting& Of(const Session& session) { return session.server().feature<Scripting>(); }

  absl::Status Load(Transaction& transaction) override;
  absl::Status FollowCatalog(Transaction& transaction, std::span<const CatalogChange> changes) override;
  void ForgetNamespace(Transaction& transaction, const Namespace& space) override;
  Status Screen(Session& session, const Request& request) override;
  bool OnlyReads(Session& session, const Request& request) override;
  void AddInfo(Session& session, InfoWriter& info) override;

  // With the token. Each is made on first use.
  ScriptCache& ScriptsOf(const Namespace& space);
  const Libraries& LibrariesOf(const Namespace& space) { return MutableLibrariesOf(space.id()); }
  lua::Sandbox& LibrarySandboxOf(const Namespace& space) { return MutableLibrariesOf(space.id()).sandbox(); }
  Result<const Script*> AddScript(Session& session, std::string_view source, bool pinned);
  void FlushScripts(const Namespace& space);
  Result<std::string> LoadLibrary(Session& session, std::string_view source, bool replace);
  enum class Merge : uint8_t { kAppend, kReplace, kFlush };
  // Loads all of them or none.
  Status RestoreLibraries(Session& session, std::span<const std::string> sources, Merge merge);
  bool DeleteLibrary(Transaction& transaction, const Namespace& space, const std::string& name);
  void FlushLibraries(Transaction& transaction, const Namespace& space);

  // Without it.
  static bool IsLibraryOf(NamespaceId space, std::string_view catalog_key);
  Counts CountsOf(const Namespace& space) const;
  Guarded<std::optional<LongScript>>& long_script() { return long_script_; }
  // The long script, if the session may know of it.
  std::optional<LongScript> LongScriptFor(const Session& session) const;
  Status Kill(const Session& session, bool function);

 private:
  struct Code {
    std::unique_ptr<ScriptCache> scripts;
    std::unique_ptr<Libraries> libraries;
  };

  Libraries& MutableLibrariesOf(NamespaceId space);
  void Recount(NamespaceId space);

  absl::flat_hash_map<NamespaceId, Code> code_;
  Guarded<std::optional<LongScript>> long_script_;
  mutable std::mutex counts_mutex_;
  std::map<NamespaceId, Counts> counts_;
};

// What the session's scripts may take of memory in one sandbox.
size_t LuaMemoryLimit(Session& session);

// For the clients that a long script keeps waiting.
Error BusyWithScript(bool is_function);

// Of EVAL, FCALL and their kin.
inline constexpr CommandFlags kRunsScript = command_flag::kNoScript | command_flag::kStale |
                                            command_flag::kSkipMonitor | command_flag::kNoMandatoryKeys |
                                            command_flag::kWide | command_flag::kRunsCommands;

Family ScriptCommands();
Family FunctionCommands();

}  // namespace cairn
