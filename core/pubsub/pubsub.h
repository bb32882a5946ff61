// Channels, patterns and keyspace notifications, each within one namespace. Any worker may call it.
//
// Invariant: a message leaves only once the log covers what its transaction wrote or read, and never
// if that transaction is undone.
#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>

#include "core/pubsub/courier.h"
#include "core/pubsub/directory.h"
#include "core/server/feature.h"
#include "core/server/session.h"

namespace cairn {

class PubSub final : public Feature {
 public:
  struct Subscriptions : Session::State {
    std::array<std::set<std::string, std::less<>>, kTopicKinds> names;
    Connection* connection = nullptr;
  };

  explicit PubSub(Server& server);

  Directory& directory() { return directory_; }
  Courier& courier() { return courier_; }

  void Subscribe(Session& session, TopicKind kind, std::string_view name);
  void Unsubscribe(Session& session, TopicKind kind, std::string_view name);
  // Returns how many subscriptions it reaches.
  size_t Publish(Session& session, TopicKind kind, std::string_view channel, std::string_view message);
  static void PublishAtCommit(Transaction& transaction, const Directory::Topic& channel,
                              std::string_view message);
  // It is given every published message, but no notification. Set it before the workers start.
  using Relay = std::function<void(Worker&, const Directory::Topic& channel, std::string_view message)>;
  void set_relay(Relay relay) { relay_ = std::move(relay); }

  void End(Session& session) override;
  void Leave(Session& session) override { End(session); }
  void CatchUp(Session& session) override { courier_.Exchange(session.worker()); }
  void ForEachChannel(Session& session, ChannelVisitor visit) override;
  void Tell(Worker& worker, Session* author, const Transaction::News& news) override;
  void AddInfo(Session& session, InfoWriter& info) override;

 private:
  size_t Send(Worker& worker, const Directory::Topic& channel, std::string_view message);

  Directory directory_;
  Courier courier_;
  Relay relay_;
};

Family PubSubCommands();

}  // namespace cairn
