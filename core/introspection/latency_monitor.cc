#include "core/introspection/latency_monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/commands/reply_fields.h"
#include "core/introspection/families.h"
#include "core/introspection/statistics.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace command_flag;
using Histories = LatencyMonitor::Histories;
using Spike = LatencyMonitor::Spike;

constexpr size_t kSpikesKept = 160;

Guarded<Histories>& HistoriesOf(Session& session) {
  return session.server().feature<LatencyMonitor>().histories();
}

Status Latest(Args, Session& session, Reply& reply) {
  const Histories histories = HistoriesOf(session).Get();
  reply.Array(histories.size());
  for (const auto& [event, history] : histories) {
    reply.Array(4);
    reply.Bulk(event);
    reply.Integer(history.spikes.back().unix_seconds);
    reply.Integer(history.spikes.back().millis);
    reply.Integer(history.worst_millis);
  }
  return {};
}

Status History(Args args, Session& session, Reply& reply) {
  const std::deque<Spike> spikes = HistoriesOf(session).Get()[args[0]].spikes;
  reply.Array(spikes.size());
  for (const Spike& spike : spikes) {
    reply.Array(2);
    reply.Integer(spike.unix_seconds);
    reply.Integer(spike.millis);
  }
  return {};
}

Status Graph(Args args, Session& session, Reply& reply) {
  constexpr int64_t kWidth = 60;
  const LatencyMonitor::History history = HistoriesOf(session).Get()[args[0]];
  if (history.spikes.empty()) return Error::Format("ERR No samples available for event '{}'", args[0]);
  const auto [low, high] =
      std::minmax_element(history.spikes.begin(), history.spikes.end(),
                          [](const Spike& a, const Spike& b) { return a.millis < b.millis; });
  std::string text = fmt::format("{} - high {} ms, low {} ms (all time high {} ms)\n", args[0], high->millis,
                                 low->millis, history.worst_millis);
  for (const Spike& spike : history.spikes) {
    text += fmt::format("{:>6}s ago {} {} ms\n", session.store().now() / 1000 - spike.unix_seconds,
                        std::string(spike.millis * kWidth / high->millis, '#'), spike.millis);
  }
  reply.Verbatim(text);
  return {};
}

Status Doctor(Args, Session& session, Reply& reply) {
  std::string text;
  for (const auto& [event, history] : HistoriesOf(session).Get()) {
    text += fmt::format("{}: {} latency spikes, the worst of {} ms. SLOWLOG GET names the commands.\n", event,
                        history.spikes.size(), history.worst_millis);
  }
  if (text.empty()) {
    text = session.worker().config().latency_threshold_millis == 0
               ? "The latency monitor is off. Set latency-monitor-threshold to turn it on.\n"
               : "No command has passed latency-monitor-threshold.\n";
  }
  reply.Verbatim(text);
  return {};
}

Status Reset(Args args, Session& session, Reply& reply) {
  size_t count = 0;
  HistoriesOf(session).Update([&](Histories& histories) {
    if (args.empty()) count = std::exchange(histories, {}).size();
    for (const std::string_view event : args.rest()) count += histories.erase(event);
  });
  reply.Integer(static_cast<int64_t>(count));
  return {};
}

// Cumulative, at powers of two from 1,024 ns.
void ReplyWithHistogram(const LatencyHistogram::Counts& counts, Reply& reply) {
  std::map<uint64_t, uint64_t> up_to;
  uint64_t calls = 0;
  for (size_t bucket = 0; bucket < counts.size(); ++bucket) {
    if (counts[bucket] > 0)
      up_to[std::bit_ceil(LatencyHistogram::MostNanosIn(bucket) | 1023) / 1000] = calls += counts[bucket];
  }
  reply.Map(2);
  WriteField("calls", calls, reply);
  reply.Bulk("histogram_usec");
  reply.Map(up_to.size());
  for (const auto& [micros, count] : up_to) {
    reply.Integer(static_cast<int64_t>(micros));
    reply.Integer(static_cast<int64_t>(count));
  }
}

Status Histogram(Args args, Session& session, Reply& reply) {
  const CommandTable& table = session.server().commands();
  std::vector<bool> wanted(table.all().size(), args.empty());
  for (const std::string_view name : args.rest()) {
    const CommandInfo* const command = table.FindByFullName(name);
    if (command == nullptr) continue;
    wanted[command->id] = true;
    for (const CommandInfo* subcommand : command->subcommands) wanted[subcommand->id] = true;
  }
  const Reply::Mark start = reply.mark();
  size_t count = 0;
  for (const auto& [id, counts] : session.server().feature<Statistics>().Latencies()) {
    if (!wanted[id]) continue;
    ++count;
    reply.Bulk(table.all()[id].name);
    ReplyWithHistogram(counts, reply);
  }
  reply.MapAt(start, count);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "latency|latest",
     .arity = 2,
     .flags = kOperator,
     .run = Handler::WholeServer(Latest),
     .summary = "Gives each event's latest and worst spike."},
    {.name = "latency|history",
     .arity = 3,
     .flags = kOperator,
     .run = Handler::WholeServer(History),
     .syntax = "event",
     .summary = "Gives an event's spikes."},
    {.name = "latency|graph",
     .arity = 3,
     .flags = kOperator,
     .run = Handler::WholeServer(Graph),
     .syntax = "event",
     .summary = "Draws an event's spikes."},
    {.name = "latency|doctor",
     .arity = 2,
     .flags = kOperator,
     .run = Handler::WholeServer(Doctor),
     .summary = "Sums up the spikes in words."},
    {.name = "latency|reset",
     .arity = -2,
     .flags = kOperator,
     .run = Handler::WholeServer(Reset),
     .syntax = "[event [event ...]]",
     .summary = "Forgets spikes."},
    {.name = "latency|histogram",
     .arity = -2,
     .flags = kOperator,
     .run = Handler::WholeServer(Histogram),
     .syntax = "[command [command ...]]",
     .summary = "Gives the spread of commands' running times."},
};

}  // namespace

void LatencyMonitor::NoteSlow(Session& session, const Request& request, int64_t micros) {
  const Spike spike{session.store().now() / 1000, micros / 1000};
  const int64_t threshold = session.worker().config().latency_threshold_millis;
  if (threshold == 0 || spike.millis < threshold) return;
  histories_.Update([&](Histories& histories) {
    auto& [spikes, worst_millis] = histories[request.command->Has(kFast) ? "fast-command" : "command"];
    worst_millis = std::max(worst_millis, spike.millis);
    if (spikes.empty() || spikes.back().unix_seconds < spike.unix_seconds) spikes.push_back(spike);
    spikes.back().millis = std::max(spikes.back().millis, spike.millis);
    if (spikes.size() > kSpikesKept) spikes.pop_front();
  });
}

Family LatencyCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
