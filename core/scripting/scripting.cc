#include "core/scripting/scripting.h"

#include "core/server/info_writer.h"
#include "core/server/worker.h"
#include "core/store/catalog.h"

namespace cairn {
namespace {

// A library's name there is "<namespace id>:<name>".
constexpr std::string_view kKind = "library";

std::string CatalogName(const Namespace& space, std::string_view library) {
  return fmt::format("{}:{}", space.id(), library);
}

std::pair<NamespaceId, std::string> SplitCatalogName(const std::string& name) {
  return {std::stoul(name), name.substr(name.find(':') + 1)};
}

Error TooMuchSource(size_t limit) {
  return Error::Format("OOM scripts may use {} MB of memory", limit >> 20);
}

}  // namespace

size_t LuaMemoryLimit(Session& session) {
  const Config& config = session.worker().config();
  return session.In(Mode::kConfined) ? config.tenant_lua_memory : config.lua_memory;
}

Scripting::Scripting(Server& server) {
  server.commands().Add(ScriptCommands());
  server.commands().Add(FunctionCommands());
}

absl::Status Scripting::Load(Transaction& transaction) {
  return FollowCatalog(transaction, TRY(Catalog::Everything(transaction)));
}

// The old ones all go first, because a function may have moved from one to another.
absl::Status Scripting::FollowCatalog(Transaction&, std::span<const CatalogChange> changes) {
  for (const bool loads : {false, true}) {
    for (const CatalogChange& change : changes) {
      if (change.kind != kKind) continue;
      const NamespaceId space = SplitCatalogName(change.name).first;
      Libraries& libraries = MutableLibrariesOf(space);
      if (!loads) {
        libraries.Delete(SplitCatalogName(change.name).second);
      } else if (change.definition) {
        const Result<std::string> loaded =
            libraries.Load(*change.definition, /*replace=*/false, /*clock=*/nullptr);
        if (!loaded.ok())
          return absl::DataLossError(
              fmt::format("cannot load the library {}: {}", change.name, loaded.error().text()));
      }
      Recount(space);
    }
  }
  return absl::OkStatus();
}

bool Scripting::IsLibraryOf(NamespaceId space, std::string_view catalog_key) {
  return catalog_key.starts_with(fmt::format("{}:{}:", kKind, space));
}

void Scripting::ForgetNamespace(Transaction& transaction, const Namespace& space) {
  // A primary's changes see to the catalog, where a snapshot may have given the id to another namespace.
  if (!transaction.journal().replays()) FlushLibraries(transaction, space);
  code_.erase(space.id());
  const std::lock_guard lock(counts_mutex_);
  counts_.erase(space.id());
}

ScriptCache& Scripting::ScriptsOf(const Namespace& space) {
  std::unique_ptr<ScriptCache>& scripts = code_[space.id()].scripts;
  if (!scripts) scripts = std::make_unique<ScriptCache>();
  return *scripts;
}

Libraries& Scripting::MutableLibrariesOf(NamespaceId space) {
  std::unique_ptr<Libraries>& libraries = code_[space].libraries;
  if (!libraries) libraries = std::make_unique<Libraries>();
  return *libraries;
}

Result<const Script*> Scripting::AddScript(Session& session, std::string_view source, bool pinned) {
  ScriptCache& scripts = ScriptsOf(*session.space());
  const size_t before = scripts.source_bytes();
  const size_t limit = LuaMemoryLimit(session);
  if (before + source.size() > limit && !scripts.Has(source)) return TooMuchSource(limit);
  scripts.sandbox().set_limit(limit);
  const Script* const script = TRY(scripts.Add(source, pinned));
  if (scripts.source_bytes() != before) Recount(session.space()->id());
  return script;
}

void Scripting::FlushScripts(const Namespace& space) {
  code_[space.id()].scripts.reset();
  Recount(space.id());
}

Result<std::string> Scripting::LoadLibrary(Session& session, std::string_view source, bool replace) {
  Libraries& libraries = MutableLibrariesOf(session.space()->id());
  const size_t limit = LuaMemoryLimit(session);
  if (libraries.source_bytes() + source.size() > limit) return TooMuchSource(limit);
  libraries.sandbox().set_limit(limit);
  const std::string name = TRY(libraries.Load(source, replace, &session.worker().clock()));
  Catalog(session.store(), kKind).Put(CatalogName(*session.space(), name), source);
  Recount(session.space()->id());
  return name;
}

Status Scripting::RestoreLibraries(Session& session, std::span<const std::string> sources, Merge merge) {
  const Namespace& space = *session.space();
  const size_t limit = LuaMemoryLimit(session);
  auto merged = std::make_unique<Libraries>();
  merged->sandbox().set_limit(limit);
  const auto load = [&](std::string_view source) -> Status {
    if (merged->source_bytes() + source.size() > limit) return TooMuchSource(limit);
    TRY(merged->Load(source, /*replace=*/false, &session.worker().clock()));
    return {};
  };
  for (const std::string& source : sources) TRY(load(source));
  for (const auto& [name, library] : LibrariesOf(space).all()) {
    if (merge == Merge::kFlush || (merge == Merge::kReplace && merged->all().contains(name))) continue;
    if (merged->all().contains(name)) return Error::Format("ERR Library {} already exists", name);
    TRY(load(library.source));
  }
  FlushLibraries(session.store(), space);
  for (const auto& [name, library] : merged->all())
    Catalog(session.store(), kKind).Put(CatalogName(space, name), library.source);
  code_[space.id()].libraries = std::move(merged);
  Recount(space.id());
  return {};
}

bool Scripting::DeleteLibrary(Transaction& transaction, const Namespace& space, const std::string& name) {
  if (!MutableLibrariesOf(space.id()).Delete(name)) return false;
  Catalog(transaction, kKind).Erase(CatalogName(space, name));
  Recount(space.id());
  return true;
}

void Scripting::FlushLibraries(Transaction& transaction, const Namespace& space) {
  const std::unique_ptr<Libraries> flushed = std::move(code_[space.id()].libraries);
  if (!flushed) return;
  for (const auto& [name, library] : flushed->all())
    Catalog(transaction, kKind).Erase(CatalogName(space, name));
  Recount(space.id());
}

void Scripting::Recount(NamespaceId space) {
  Counts counts;
  const Code& code = code_[space];
  if (code.scripts) {
    counts.scripts = code.scripts->size();
    counts.script_bytes = code.scripts->source_bytes();
  }
  if (code.libraries) {
    counts.libraries = code.libraries->all().size();
    counts.functions = code.libraries->function_count();
    counts.function_bytes = code.libraries->source_bytes();
  }
  const std::lock_guard lock(counts_mutex_);
  counts_[space] = counts;
}

Scripting::Counts Scripting::CountsOf(const Namespace& space) const {
  const std::lock_guard lock(counts_mutex_);
  const auto found = counts_.find(space.id());
  return found == counts_.end() ? Counts() : found->second;
}

void Scripting::AddInfo(Session& session, InfoWriter& info) {
  if (!info.Section("Memory")) return;
  const Counts counts = CountsOf(*session.space());
  info.Add("used_memory_scripts_eval", counts.script_bytes);
  info.Add("number_of_cached_scripts", counts.scripts);
  info.Add("number_of_functions", counts.functions);
  info.Add("number_of_libraries", counts.libraries);
  info.Add("used_memory_functions", counts.function_bytes);
  info.Add("used_memory_scripts", counts.script_bytes + counts.function_bytes);
}

std::optional<LongScript> Scripting::LongScriptFor(const Session& session) const {
  std::optional<LongScript> script = long_script_.Get();
  if (script && session.In(Mode::kConfined) && script->space != session.space()->id()) script.reset();
  return script;
}

Error BusyWithScript(bool is_function) {
  return Error::Format("BUSY Redis is busy running a script. You can only call {} KILL or SHUTDOWN NOSAVE.",
                       is_function ? "FUNCTION" : "SCRIPT");
}

// Other namespaces are not told. Their commands run, or wait if they need the script's locks or worker.
Status Scripting::Screen(Session& session, const Request& request) {
  if (request.command->Has(command_flag::kAllowBusy)) return {};
  Status status;
  long_script_.Update([&](const std::optional<LongScript>& script) {
    if (script && script->busy && script->space == session.space()->id())
      status = BusyWithScript(script->is_function);
  });
  return status;
}

bool Scripting::OnlyReads(Session& session, const Request& request) {
  const std::string_view command = request.command->name;
  std::string_view subject = request.argv[1];
  if (command == "eval") {
    Result<ScriptFlags> flags = TakeShebang(subject);
    return flags.ok() && flags->no_writes();
  }
  LockSet& locks = session.store().locks();
  if ((command != "evalsha" && command != "fcall") || !locks.TryTakeToken(/*starving=*/false)) return false;
  const auto only_reads = [](const auto* code) { return code != nullptr && code->flags.no_writes(); };
  const bool result = command == "fcall" ? only_reads(LibrariesOf(*session.space()).Find(subject))
                                         : only_reads(ScriptsOf(*session.space()).Find(subject));
  locks.Release();
  return result;
}

Status Scripting::Kill(const Session& session, bool function) {
  Status status = Error("NOTBUSY No scripts in execution right now.");
  long_script_.Update([&](std::optional<LongScript>& script) {
    if (!script || (session.In(Mode::kConfined) && script->space != session.space()->id())) return;
    if (!script->killable) {
      status = Error(
          "UNKILLABLE Sorry the script already executed write commands against the dataset. You can either "
          "wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.");
    } else {
      script->killed = script->is_function == function;
      status = script->killed ? Status() : BusyWithScript(script->is_function);
    }
  });
  return status;
}

}  // namespace cairn
