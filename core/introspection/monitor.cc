#include "core/introspection/monitor.h"

#include <fmt/core.h>

#include <mutex>

#include "core/introspection/families.h"
#include "core/introspection/redaction.h"
#include "core/server/connection.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

// A script is observed after its commands, and shown before them.
struct ScriptLines : Session::State {
  std::string lines;
};

std::string LineFor(Session& session, const Request& request, Origin origin) {
  const int64_t micros = session.worker().clock().Wall().count();
  const io::Endpoint& peer = session.client().peer;
  const std::string source = peer.kind == io::Endpoint::Kind::kUnix
                                 ? "unix:" + peer.text.substr(0, peer.text.rfind(':'))
                                 : peer.text;
  std::string line = fmt::format("+{}.{:06} [{} {}]", micros / 1'000'000, micros % 1'000'000, session.db(),
                                 origin == Origin::kScript ? "lua" : source);
  for (const std::string_view word : Redacted(request)) line.append(" ").append(resp::Quote(word));
  return line.append("\r\n");
}

Status StartMonitoring(Args, Session& session, Reply& reply) {
  if (session.worker().dispatcher().nested())
    return Error("ERR MONITOR isn't allowed for DENY BLOCKING client");
  if (session.In(Mode::kMonitor)) return {};
  session.server().feature<Monitor>().Add(session);
  reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "monitor",
     .arity = 1,
     .flags = kOperator,
     .run = Handler::InNamespace(StartMonitoring),
     .summary = "Shows every command from now on."},
};

}  // namespace

void Monitor::Add(Session& session) {
  const std::lock_guard lock(mutex_);
  watchers_.push_back({session.id(), session.worker().index(),
                       session.In(Mode::kConfined) ? std::optional(session.space()->id()) : std::nullopt});
  session.Set(Mode::kMonitor, true);
  server_.AddObserver(1);
}

void Monitor::End(Session& session) {
  if (!session.In(Mode::kMonitor)) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(watchers_, [&](const Watcher& watcher) { return watcher.client == session.id(); });
  session.Set(Mode::kMonitor, false);
  server_.AddObserver(-1);
}

void Monitor::Observe(Session& session, const Request& request, Origin origin, const Status&) {
  const CommandInfo& command = *request.command;
  ScriptLines* const script = command.Has(kRunsCommands) ? session.find_state<ScriptLines>() : nullptr;
  const std::string nested = script != nullptr ? std::exchange(script->lines, {}) : "";
  if (!server_.observed() || command.Has(kAdmin) ||
      (command.Has(kSkipMonitor) && !command.Has(kRunsCommands)))
    return;
  if (origin == Origin::kScript) {
    session.state<ScriptLines>().lines += LineFor(session, request, origin);
  } else {
    Show(session, LineFor(session, request, origin) + nested);
  }
}

void Monitor::Show(Session& author, std::string lines) {
  const auto shared = std::make_shared<const std::string>(std::move(lines));
  const GroupNumber group = author.store().journal().needed_group();
  const std::shared_lock lock(mutex_);
  for (const Watcher& watcher : watchers_) {
    if (watcher.only && (watcher.only != author.space()->id() || !author.In(Mode::kConfined))) continue;
    server_.PostTo(watcher.worker, watcher.client, [shared, group](Connection& connection) {
      if (connection.session().In(Mode::kMonitor)) connection.Deliver(*shared, group);
    });
  }
}

Family MonitorCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
