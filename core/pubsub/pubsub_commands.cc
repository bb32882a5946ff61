// SUBSCRIBE, PUBLISH and PUBSUB, with their pattern and shard forms.
#include "core/pubsub/pubsub.h"
#include "core/server/server.h"
#include "core/types/glob.h"

namespace cairn {
namespace {

using namespace command_flag;

PubSub& PubSubOf(Session& session) { return session.server().feature<PubSub>(); }

void Confirm(std::string_view what, TopicKind kind, std::optional<std::string_view> name, Session& session,
             Reply& reply) {
  const auto& names = session.state<PubSub::Subscriptions>().names;
  reply.Push(3);
  reply.Bulk(what);
  reply.BulkOrNull(name);
  reply.Integer(kind == kShardChannel ? std::ssize(names[kind])
                                      : std::ssize(names[kChannel]) + std::ssize(names[kPattern]));
}

template <TopicKind kKind>
Status Subscribe(Args args, Session& session, Reply& reply) {
  constexpr std::string_view kNames[] = {"subscribe", "psubscribe", "ssubscribe"};
  if (kKind == kShardChannel && session.In(Mode::kInMulti))
    return Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
  for (const std::string_view name : args.rest()) {
    PubSubOf(session).Subscribe(session, kKind, name);
    Confirm(kNames[kKind], kKind, name, session, reply);
  }
  return {};
}

template <TopicKind kKind>
Status Unsubscribe(Args args, Session& session, Reply& reply) {
  constexpr std::string_view kNames[] = {"unsubscribe", "punsubscribe", "sunsubscribe"};
  const auto& all = session.state<PubSub::Subscriptions>().names[kKind];
  std::vector<std::string> names(args.rest().begin(), args.rest().end());
  if (names.empty()) names.assign(all.begin(), all.end());
  if (names.empty()) Confirm(kNames[kKind], kKind, std::nullopt, session, reply);
  for (const std::string& name : names) {
    PubSubOf(session).Unsubscribe(session, kKind, name);
    Confirm(kNames[kKind], kKind, name, session, reply);
  }
  return {};
}

template <TopicKind kKind>
Status Publish(Args args, Session& session, Reply& reply) {
  reply.Integer(static_cast<int64_t>(PubSubOf(session).Publish(session, kKind, args[0], args[1])));
  return {};
}

template <TopicKind kKind>
Status Channels(Args args, Session& session, Reply& reply) {
  if (args.size() > 1) return BadSubcommandSyntax("PUBSUB", args);
  const Reply::Mark start = reply.mark();
  size_t count = 0;
  PubSubOf(session).directory().ForEachName(session.space()->id(), kKind, [&](std::string_view name) {
    if (!args.empty() && !GlobMatches(args[0], name)) return;
    reply.Bulk(name);
    ++count;
  });
  reply.ArrayAt(start, count);
  return {};
}

template <TopicKind kKind>
Status CountSubscribers(Args args, Session& session, Reply& reply) {
  reply.Array(2 * args.size());
  for (const std::string_view name : args.rest()) {
    reply.Bulk(name);
    reply.Integer(static_cast<int64_t>(
        PubSubOf(session).directory().Subscribers({session.space()->id(), kKind, name})));
  }
  return {};
}

Status CountPatterns(Args, Session& session, Reply& reply) {
  reply.Integer(static_cast<int64_t>(PubSubOf(session).directory().Count(session.space()->id(), kPattern)));
  return {};
}

constexpr CommandFlags kAlways = kPubSub | kLoading | kStale;
constexpr CommandFlags kListens = kAlways | kNoScript | kWhileSubscribed;

constexpr Command kCommands[] = {
    {.name = "subscribe",
     .arity = -2,
     .flags = kListens | kDenyOom,
     .run = Handler::InNamespace(Subscribe<kChannel>),
     .syntax = "channel [channel ...]",
     .summary = "Listens to channels."},
    {.name = "psubscribe",
     .arity = -2,
     .flags = kListens | kDenyOom,
     .run = Handler::InNamespace(Subscribe<kPattern>),
     .syntax = "pattern [pattern ...]",
     .summary = "Listens to every channel that matches."},
    {.name = "ssubscribe",
     .arity = -2,
     .flags = kListens | kDenyOom,
     .run = Handler::InNamespace(Subscribe<kShardChannel>),
     .syntax = "shardchannel [shardchannel ...]",
     .summary = "Listens to shard channels."},
    {.name = "unsubscribe",
     .arity = -1,
     .flags = kListens,
     .run = Handler::InNamespace(Unsubscribe<kChannel>),
     .syntax = "[channel [channel ...]]",
     .summary = "Leaves some channels, or all."},
    {.name = "punsubscribe",
     .arity = -1,
     .flags = kListens,
     .run = Handler::InNamespace(Unsubscribe<kPattern>),
     .syntax = "[pattern [pattern ...]]",
     .summary = "Leaves some patterns, or all."},
    {.name = "sunsubscribe",
     .arity = -1,
     .flags = kListens,
     .run = Handler::InNamespace(Unsubscribe<kShardChannel>),
     .syntax = "[shardchannel [shardchannel ...]]",
     .summary = "Leaves some shard channels, or all."},
    {.name = "publish",
     .arity = 3,
     .flags = kAlways | kFast,
     .run = Handler::InNamespace(Publish<kChannel>),
     .syntax = "channel message",
     .summary = "Sends a message to a channel's listeners."},
    {.name = "spublish",
     .arity = 3,
     .flags = kAlways | kFast,
     .run = Handler::InNamespace(Publish<kShardChannel>),
     .syntax = "shardchannel message",
     .summary = "Sends a message to a shard channel's listeners."},
    {.name = "pubsub|channels",
     .arity = -2,
     .flags = kAlways,
     .run = Handler::InNamespace(Channels<kChannel>),
     .syntax = "[pattern]",
     .summary = "Names the channels that have listeners."},
    {.name = "pubsub|shardchannels",
     .arity = -2,
     .flags = kAlways,
     .run = Handler::InNamespace(Channels<kShardChannel>),
     .syntax = "[pattern]",
     .summary = "Names the shard channels that have listeners."},
    {.name = "pubsub|numsub",
     .arity = -2,
     .flags = kAlways,
     .run = Handler::InNamespace(CountSubscribers<kChannel>),
     .syntax = "[channel [channel ...]]",
     .summary = "Counts each channel's listeners."},
    {.name = "pubsub|shardnumsub",
     .arity = -2,
     .flags = kAlways,
     .run = Handler::InNamespace(CountSubscribers<kShardChannel>),
     .syntax = "[shardchannel [shardchannel ...]]",
     .summary = "Counts each shard channel's listeners."},
    {.name = "pubsub|numpat",
     .arity = 2,
     .flags = kAlways,
     .run = Handler::InNamespace(CountPatterns),
     .summary = "Counts the patterns that have listeners."},
};

}  // namespace

Family PubSubCommands() { return {"pubsub", 0, kCommands}; }

}  // namespace cairn
