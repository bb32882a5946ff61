#include "core/introspection/slow_log.h"

#include <fmt/core.h>

#include "core/introspection/families.h"
#include "core/introspection/redaction.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;

std::vector<std::string> Abridged(const Request& request, const Config& config) {
  const std::vector<std::string_view> all = Redacted(request);
  const auto most_words = static_cast<size_t>(config.slowlog_arguments);
  const size_t most_bytes = config.slowlog_argument_bytes;
  const size_t kept = all.size() > most_words ? most_words - 1 : all.size();
  std::vector<std::string> words;
  for (size_t i = 0; i < kept; ++i) {
    words.emplace_back(all[i].substr(0, most_bytes));
    if (all[i].size() > most_bytes)
      words.back() += fmt::format("... ({} more bytes)", all[i].size() - most_bytes);
  }
  if (kept < all.size()) words.push_back(fmt::format("... ({} more arguments)", all.size() - kept));
  return words;
}

Status Get(Args args, Session& session, Reply& reply) {
  if (args.size() > 1) return BadSubcommandSyntax("SLOWLOG", args);
  int64_t count = 10;
  if (!args.empty()) count = TRY(args.AtLeast(-1, Error("ERR count should be greater than or equal to -1")));
  const auto entries = session.server().feature<SlowLog>().Latest(session, count < 0 ? SIZE_MAX : count);
  reply.Array(entries.size());
  for (const auto& [id, command] : entries) {
    reply.Array(6);
    for (const int64_t number : {id, command->unix_seconds, command->micros}) reply.Integer(number);
    reply.Array(command->words.size());
    for (const std::string& word : command->words) reply.Bulk(word);
    reply.Bulk(command->peer);
    reply.Bulk(command->client_name);
  }
  return {};
}

Status Length(Args, Session& session, Reply& reply) {
  reply.Integer(static_cast<int64_t>(session.server().feature<SlowLog>().Length(session)));
  return {};
}

Status Reset(Args, Session& session, Reply& reply) {
  session.server().feature<SlowLog>().Reset(session);
  reply.Ok();
  return {};
}

constexpr CommandFlags kAlsoInScripts = kAdmin | kLoading | kStale;

constexpr Command kCommands[] = {
    {.name = "slowlog|get",
     .arity = -2,
     .flags = kAlsoInScripts,
     .run = Handler::InNamespace(Get),
     .syntax = "[count]",
     .summary = "Gives the latest slow commands: 10, or with -1 all."},
    {.name = "slowlog|len",
     .arity = 2,
     .flags = kAlsoInScripts,
     .run = Handler::InNamespace(Length),
     .summary = "Counts the slow log's entries."},
    {.name = "slowlog|reset",
     .arity = 2,
     .flags = kAlsoInScripts,
     .run = Handler::InNamespace(Reset),
     .summary = "Empties the slow log."},
};

}  // namespace

SlowLog::Log& SlowLog::LogOf(const Session& session) {
  return logs_[session.In(Mode::kConfined) ? std::optional(session.space()->id()) : std::nullopt];
}

std::vector<SlowLog::Numbered> SlowLog::Latest(const Session& session, size_t count) {
  const std::lock_guard lock(mutex_);
  const std::deque<Numbered>& entries = LogOf(session).entries;
  return {entries.begin(), entries.begin() + static_cast<ptrdiff_t>(std::min(count, entries.size()))};
}

size_t SlowLog::Length(const Session& session) {
  const std::lock_guard lock(mutex_);
  return LogOf(session).entries.size();
}

void SlowLog::Reset(const Session& session) {
  const std::lock_guard lock(mutex_);
  LogOf(session).entries.clear();
}

void SlowLog::Configure(const Config& config, const Config&) {
  const std::lock_guard lock(mutex_);
  for (auto& [space, log] : logs_) log.Trim(config.slowlog_entries);
}

void SlowLog::NoteSlow(Session& session, const Request& request, int64_t micros) {
  const Config& config = session.worker().config();
  if (config.slowlog_micros < 0 || micros < config.slowlog_micros || request.command->Has(kSkipSlowlog))
    return;
  const auto command = std::make_shared<const SlowCommand>(
      SlowCommand{session.store().now() / 1000, micros, Abridged(request, config), session.client().peer.text,
                  session.client().labels.Get().name});
  const auto add_to = [&](Log& log) {
    log.entries.push_front({log.next_id++, command});
    log.Trim(config.slowlog_entries);
  };
  const std::lock_guard lock(mutex_);
  add_to(logs_[std::nullopt]);
  if (session.In(Mode::kConfined)) add_to(LogOf(session));
}

Family SlowLogCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
