#include "core/pubsub/pubsub.h"

#include "core/pubsub/notifications.h"
#include "core/server/info_writer.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

// Also the names of the events that stand for messages until their transaction commits.
constexpr std::string_view kMessageNames[] = {"message", "pmessage", "smessage"};

void ShowCounts(Session& session, const PubSub::Subscriptions& subscriptions) {
  const auto& names = subscriptions.names;
  session.Set(Mode::kSubscribed,
              !names[kChannel].empty() || !names[kPattern].empty() || !names[kShardChannel].empty());
  session.client().labels.Update([&](ClientLabels& labels) {
    labels.channels = names[kChannel].size();
    labels.patterns = names[kPattern].size();
    labels.shard_channels = names[kShardChannel].size();
  });
}

}  // namespace

PubSub::PubSub(Server& server) : courier_(server) { server.commands().Add(PubSubCommands()); }

void PubSub::Subscribe(Session& session, TopicKind kind, std::string_view name) {
  // What was published earlier is not for it.
  CatchUp(session);
  Subscriptions& subscriptions = session.state<Subscriptions>();
  Connection* const connection = session.worker().Find(session.id());
  if (connection == nullptr || !subscriptions.names[kind].emplace(name).second) return;
  subscriptions.connection = connection;
  directory_.Join({session.space()->id(), kind, name}, session.worker().index(), *connection);
  ShowCounts(session, subscriptions);
}

void PubSub::Unsubscribe(Session& session, TopicKind kind, std::string_view name) {
  Subscriptions& subscriptions = session.state<Subscriptions>();
  const auto found = subscriptions.names[kind].find(name);
  if (found == subscriptions.names[kind].end()) return;
  directory_.Leave({session.space()->id(), kind, name}, session.worker().index(), *subscriptions.connection);
  subscriptions.names[kind].erase(found);
  ShowCounts(session, subscriptions);
}

void PubSub::End(Session& session) {
  if (!session.In(Mode::kSubscribed)) return;
  for (const TopicKind kind : {kChannel, kPattern, kShardChannel}) {
    const auto& names = session.state<Subscriptions>().names[kind];
    while (!names.empty()) Unsubscribe(session, kind, *names.begin());
  }
}

void PubSub::ForEachChannel(Session& session, ChannelVisitor visit) {
  if (!session.In(Mode::kSubscribed)) return;
  for (const TopicKind kind : {kChannel, kPattern, kShardChannel}) {
    for (const std::string& name : session.state<Subscriptions>().names[kind]) visit(name, kind == kPattern);
  }
}

size_t PubSub::Send(Worker& worker, const Directory::Topic& channel, std::string_view message) {
  size_t count = 0;
  directory_.ForEachRecipient(channel, [&](const Directory::Topic& topic,
                                           const std::shared_ptr<Audience>& audience) {
    count += audience->members.size();
    if (topic.kind == kPattern) {
      courier_.Send(worker, audience, std::array{kMessageNames[kPattern], topic.name, channel.name, message});
    } else {
      courier_.Send(worker, audience, std::array{kMessageNames[topic.kind], channel.name, message});
    }
  });
  return count;
}

void PubSub::PublishAtCommit(Transaction& transaction, const Directory::Topic& channel,
                             std::string_view message) {
  transaction.AddEvent({kMessageNames[channel.kind],
                        {channel.space * kDatabases, std::string(channel.name)},
                        {std::string(message)}});
}

size_t PubSub::Publish(Session& session, TopicKind kind, std::string_view channel, std::string_view message) {
  const Directory::Topic topic{session.space()->id(), kind, channel};
  size_t count = 0;
  if (session.worker().dispatcher().nested()) {
    PublishAtCommit(session.store(), topic, message);
    directory_.ForEachRecipient(topic,
                                [&](const Directory::Topic&, const std::shared_ptr<Audience>& audience) {
                                  count += audience->members.size();
                                });
    return count;
  }
  count = Send(session.worker(), topic, message);
  if (relay_) relay_(session.worker(), topic, message);
  // Its own message follows this reply, and not the rest of its pipeline.
  if (session.In(Mode::kSubscribed)) CatchUp(session);
  return count;
}

void PubSub::Tell(Worker& worker, Session* author, const Transaction::News& news) {
  for (const Event& event : news.events) {
    const NamespaceId space = event.key.keyspace / kDatabases;
    if (event.name == kMessageNames[kChannel] || event.name == kMessageNames[kShardChannel]) {
      const Directory::Topic topic{space, event.name == kMessageNames[kChannel] ? kChannel : kShardChannel,
                                   event.key.name};
      Send(worker, topic, event.details.front());
      if (relay_) relay_(worker, topic, event.details.front());
    } else if (directory_.Count(space, kChannel) + directory_.Count(space, kPattern) > 0) {
      ForEachNotification(event, worker.config().keyspace_events,
                          [&](std::string_view channel, std::string_view message) {
                            Send(worker, {space, kChannel, channel}, message);
                          });
    }
  }
  if (author != nullptr && author->In(Mode::kSubscribed)) CatchUp(*author);
}

void PubSub::AddInfo(Session& session, InfoWriter& info) {
  if (!info.Section("Stats")) return;
  info.Add("pubsub_channels", directory_.Count(session.space()->id(), kChannel));
  info.Add("pubsub_patterns", directory_.Count(session.space()->id(), kPattern));
  info.Add("pubsubshard_channels", directory_.Count(session.space()->id(), kShardChannel));
}

}  // namespace cairn
