// Settings and the time.
#include <set>

#include "core/server/config_file.h"
#include "core/server/server.h"
#include "core/server/server_commands.h"
#include "core/server/worker.h"
#include "core/types/glob.h"

namespace cairn {
namespace {

using namespace command_flag;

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
};

}  // namespace

Family AdminCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
