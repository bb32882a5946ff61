// Settings, checkpoints and stopping.
#include <set>

#include "core/server/config_file.h"
#include "core/server/server.h"
#include "core/server/server_commands.h"
#include "core/server/worker.h"
#include "core/types/glob.h"

namespace cairn {
namespace {

using namespace command_flag;

constexpr Error kNoFiles(
    "ERR this server keeps no files: it was started with save \"\" and without appendonly yes");

bool IsOperatorsBusiness(const Setting& setting) {
  return setting.secret || setting.group == "Process" || setting.group == "TLS" || setting.name == "dir" ||
         setting.name == "unixsocket" || setting.name.ends_with("bind");
}

Status ConfigGet(Args args, Session& session, Reply& reply) {
  const std::shared_ptr<const Config> config = session.server().config();
  std::map<std::string_view, const Setting*> found;
  for (const std::string_view pattern : args.rest()) {
    for (const Setting& setting : Settings()) {
      if (!setting.get || (session.In(Mode::kConfined) && IsOperatorsBusiness(setting))) continue;
      for (const std::string_view name : {setting.name, setting.alias}) {
        if (!name.empty() && GlobMatches(pattern, name, LetterCase::kIgnored)) found[name] = &setting;
      }
    }
  }
  reply.Map(found.size());
  for (const auto& [name, setting] : found) {
    reply.Bulk(name);
    reply.Bulk(setting->get(*config));
  }
  return {};
}

Error Rejected(std::string_view name, std::string_view reason) {
  return Error::Format("ERR CONFIG SET failed (possibly related to argument '{}') - {}", name, reason);
}

Status ConfigSet(Args args, Session& session, Reply& reply) {
  if (args.size() % 2 != 0) return kSyntaxError;
  std::set<const Setting*> seen;
  for (size_t i = 0; i < args.size(); i += 2) {
    const Setting* const setting = FindSetting(args[i]);
    if (setting == nullptr || !setting->set)
      return Error::Format("ERR Unknown option or number of arguments for CONFIG SET - '{}'", args[i]);
    const bool may_set = setting->change == Setting::Change::kAnyTime ||
                         (setting->change == Setting::Change::kByRestart &&
                          setting->get(session.worker().config()) == args[i + 1]);
    if (!may_set) return Rejected(args[i], "can't set immutable config");
    if (!seen.insert(setting).second) return Rejected(args[i], "duplicate parameter");
  }
  TRY(session.server().Reconfigure([&](Config& config) -> Status {
    const bool kept_files = config.keeps_files();
    for (size_t i = 0; i < args.size(); i += 2) {
      const Setting& setting = *FindSetting(args[i]);
      config.overridden.insert(setting.name);
      const absl::Status status = setting.set(config, args[i + 1]);
      if (!status.ok()) return Rejected(args[i], std::string(status.message()));
      if (config.max_clients > config.most_clients) {
        return Rejected(args[i],
                        fmt::format("the limit on open files has room for {} clients", config.most_clients));
      }
    }
    if (const auto tls =
            std::find_if(seen.begin(), seen.end(), [](const Setting* one) { return one->group == "TLS"; });
        tls != seen.end()) {
      if (const absl::Status status = config.LoadTls(); !status.ok())
        return Rejected((*tls)->name, "Unable to update TLS configuration: " + std::string(status.message()));
    }
    // The log cannot be turned on or off while running. Giving up snapshots leaves it on, as it would
    // Redis's.
    if (kept_files && !config.keeps_files() && !seen.contains(FindSetting("appendonly"))) {
      config.append_only = true;
      config.overridden.insert("appendonly");
    }
    if (config.keeps_files() != kept_files)
      return Rejected(args[0], "turning files on or off needs a restart");
    return {};
  }));
  session.worker().RefreshConfig();
  reply.Ok();
  return {};
}

Status ConfigRewrite(Args, Session& session, Reply& reply) {
  Server& server = session.server();
  if (server.config()->file.empty()) return Error("ERR The server is running without a config file");
  // As a change of nothing, so that it is in order with CONFIG SET and with other rewrites.
  TRY(server.Reconfigure([&](Config& config) -> Status {
    const absl::Status status = RewriteConfigFile(config, server.authenticator().LinesForConfig());
    return status.ok() ? Status()
                       : Error::Format("ERR Rewriting config file: {}", std::string(status.message()));
  }));
  reply.Ok();
  return {};
}

Status Time(Args, Session& session, Reply& reply) {
  const int64_t micros = session.worker().clock().Wall().count();
  reply.Array(2);
  reply.Bulk(std::to_string(micros / 1'000'000));
  reply.Bulk(std::to_string(micros % 1'000'000));
  return {};
}

Status Shutdown(Args args, Session& session, Reply&) {
  bool saves = false;
  bool skips = false;
  while (!args.empty()) {
    if (args.Take("ABORT"))
      return args.empty() && !saves && !skips ? Error("ERR No shutdown in progress.") : kSyntaxError;
    if (args.Take("SAVE")) {
      saves = true;
    } else if (args.Take("NOSAVE")) {
      skips = true;
    } else if (!args.Take("NOW") && !args.Take("FORCE")) {
      return kSyntaxError;
    }
  }
  if (saves && skips) return kSyntaxError;
  if (saves && session.server().engine().storage() == nullptr) return kNoFiles;
  session.server().host().RequestStop();
  // Clients take the closing of the connection to mean that the server has stopped.
  session.Await([](Reply&) { return false; });
  return {};
}

Status Save(Args, Session& session, Reply&) {
  Checkpointer* const checkpointer = session.server().engine().checkpointer();
  if (checkpointer == nullptr) return kNoFiles;
  session.Await([checkpointer, ticket = checkpointer->Request()](Reply& reply) {
    if (checkpointer->completed() >= ticket) {
      reply.Ok();
    } else if (checkpointer->stalled()) {
      reply.Error("DISKFULL there is no room for a checkpoint");
    }
    return !reply.output().empty();
  });
  return {};
}

Status StartCheckpoint(Session& session, Reply& reply, std::string_view answer) {
  Checkpointer* const checkpointer = session.server().engine().checkpointer();
  if (checkpointer == nullptr) return kNoFiles;
  checkpointer->Request();
  reply.Simple(answer);
  return {};
}

Status BackgroundSave(Args args, Session& session, Reply& reply) {
  args.Take("SCHEDULE");
  if (!args.empty()) return kSyntaxError;
  return StartCheckpoint(session, reply, "Background saving started");
}

Status RewriteLog(Args, Session& session, Reply& reply) {
  return StartCheckpoint(session, reply, "Background append only file rewriting started");
}

Status LastSave(Args, Session& session, Reply& reply) {
  reply.Integer(LastSaveSeconds(session.server()));
  return {};
}

constexpr Command kCommands[] = {
    {.name = "config|get",
     .arity = -3,
     .flags = kOperator,
     .run = Handler::InNamespace(ConfigGet),
     .syntax = "parameter [parameter ...]",
     .summary = "Shows the settings that match."},
    {.name = "config|set",
     .arity = -4,
     .flags = kOperator,
     .run = Handler::WholeServer(ConfigSet),
     .syntax = "parameter value [parameter value ...]",
     .summary = "Changes settings, all or none."},
    {.name = "config|rewrite",
     .arity = 2,
     .flags = kAdmin | kNoScript | kStale,
     .run = Handler::WholeServer(ConfigRewrite),
     .summary = "Writes what flags and CONFIG SET have changed to the configuration file."},
    {.name = "time",
     .arity = 1,
     .flags = kLoading | kStale | kFast,
     .run = Handler::InNamespace(Time),
     .summary = "Gives the server's time."},
    {.name = "shutdown",
     .arity = -1,
     .flags = kOperator | kNoMulti | kAllowBusy,
     .run = Handler::WholeServer(Shutdown),
     .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Syncs the log and stops the server."},
    {.name = "save",
     .arity = 1,
     .flags = kAdmin | kNoScript | kNoMulti,
     .run = Handler::WholeServer(Save),
     .summary = "Takes a checkpoint and waits for it. Other clients are served meanwhile."},
    {.name = "bgsave",
     .arity = -1,
     .flags = kAdmin | kNoScript,
     .run = Handler::WholeServer(BackgroundSave),
     .syntax = "[SCHEDULE]",
     .summary = "Starts a checkpoint."},
    {.name = "bgrewriteaof",
     .arity = 1,
     .flags = kAdmin | kNoScript,
     .run = Handler::WholeServer(RewriteLog),
     .summary = "Starts a checkpoint."},
    {.name = "lastsave",
     .arity = 1,
     .flags = kLoading | kStale | kFast,
     .categories = category::kAdmin | category::kDangerous,
     .run = Handler::InNamespace(LastSave),
     .summary = "Gives the time of the last checkpoint."},
};

}  // namespace

int64_t LastSaveSeconds(const Server& server) {
  const Checkpointer* const checkpointer = server.engine().checkpointer();
  return std::max(server.started_millis(), checkpointer == nullptr ? 0 : checkpointer->stats().unix_millis) /
         1000;
}

Family AdminCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
