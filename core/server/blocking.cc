#include "core/server/blocking.h"

#include <algorithm>

#include "core/server/connection.h"
#include "core/server/server.h"
#include "core/server/worker.h"
#include "core/store/key.h"

namespace cairn {
namespace {

// Most pushes satisfy one or two, however many wait.
constexpr size_t kWaitersTriedFirst = 8;
constexpr int64_t kLongestTimeoutMillis = int64_t{100} * 365 * 24 * 3600 * 1000;

}  // namespace

void Blocking::Block(Session& session, const Request& request, const BlockRequest& wanted) {
  Transaction& transaction = worker_.transaction();
  const std::vector<std::string_view> rewritten(wanted.rewritten.begin(), wanted.rewritten.end());
  Request again = request;
  if (!rewritten.empty()) again.argv = rewritten;
  const auto blocked = std::make_shared<BlockedCommand>(again);
  blocked->client = session.id();
  blocked->worker = worker_.index();
  blocked->space = session.space();
  blocked->db = session.db();
  blocked->protocol = session.protocol();
  blocked->type = wanted.type;
  blocked->wake_on_loss = wanted.wake_on_loss;
  const size_t partition = PartitionOf(transaction.Hash(wanted.keys.front()).hash);
  request.command->ForEachKey(request.argv, [&](size_t index, KeyFlags) {
    blocked->spans_partitions |= PartitionOf(transaction.Hash(request.argv[index]).hash) != partition;
  });
  for (const std::string_view name : wanted.keys) {
    KeyId key{session.space()->KeyspaceIdOf(session.db()), std::string(name), transaction.Hash(name).hash};
    const auto place = transaction.store().interests().AddWaiter(key, blocked);
    blocked->places.emplace_back(std::move(key), place);
  }
  if (wanted.timeout_millis > 0) {
    const std::chrono::milliseconds wait(std::min(wanted.timeout_millis, kLongestTimeoutMillis));
    blocked->timeout = timeouts_.emplace(worker_.clock().Steady() + wait, session.id());
  }
  session.blocked = blocked;
  session.interrupted = true;
}

void Blocking::Forget(Session& session) {
  const std::shared_ptr<BlockedCommand> blocked = std::move(session.blocked);
  for (const auto& [key, place] : blocked->places)
    worker_.transaction().store().interests().RemoveWaiter(key, place);
  if (blocked->timeout) timeouts_.erase(*blocked->timeout);
}

void Blocking::ExpireTimeouts(io::Duration now) {
  while (!timeouts_.empty() && timeouts_.begin()->first <= now) {
    Connection& connection = *worker_.Find(timeouts_.begin()->second);
    connection.session().blocked->timeout.reset();
    timeouts_.erase(timeouts_.begin());
    connection.Unblock({});
  }
}

void Blocking::TellNews(Session* author) {
  std::vector<KeyId> ready;
  Announce(author, ready);
  for (size_t i = 0; i < ready.size(); ++i) ServeKey(KeyId(std::move(ready[i])), ready);
}

void Blocking::Announce(Session* author, std::vector<KeyId>& ready) {
  Transaction& transaction = worker_.transaction();
  if (!transaction.has_news()) return;
  Transaction::News news = transaction.TakeNews();
  for (Feature* feature : worker_.server().features()) feature->Tell(worker_, author, news);
  for (KeyId& key : news.changed_keys) {
    if (transaction.store().partition(PartitionOf(key.hash)).has_interests &&
        transaction.store().interests().Signal(key)) {
      ready.push_back(std::move(key));
    }
  }
}

void Blocking::ServeKey(const KeyId& key, std::vector<KeyId>& ready) {
  Transaction& transaction = worker_.transaction();
  const auto type_now = [&]() -> std::optional<Type> {
    const Key found = transaction.Locate(key.keyspace, {key.name, key.hash});
    return found.exists() ? std::optional(found.type()) : std::nullopt;
  };
  const bool existed = type_now().has_value();
  for (const size_t count : {kWaitersTriedFirst, SIZE_MAX}) {
    const auto waiters = transaction.store().interests().Waiting(key, count);
    for (const std::shared_ptr<Waiter>& waiter : waiters) {
      const auto blocked = std::static_pointer_cast<BlockedCommand>(waiter);
      const std::optional<Type> type = type_now();
      if (existed && !type) return;
      if (type != blocked->type && !blocked->wake_on_loss) continue;
      // Only background work, which makes nothing ready, comes here without the token that it would need.
      if (blocked->spans_partitions && transaction.locks().shared() && !transaction.locks().has_token())
        continue;
      const bool served = Serve(blocked);
      std::vector<KeyId> changed;
      Announce(nullptr, changed);
      for (KeyId& other : changed) {
        if (served && other != key) ready.push_back(std::move(other));
      }
    }
    if (waiters.size() < count) return;
  }
}

bool Blocking::Serve(const std::shared_ptr<BlockedCommand>& blocked) {
  if (!blocked->Claim(Waiter::State::kBeingServed)) return false;
  Reply reply(blocked->protocol);
  if (!worker_.dispatcher().RunBlocked(*blocked, reply)) {
    blocked->state = Waiter::State::kWaiting;
    return false;
  }
  blocked->reply.swap(reply.output());
  blocked->needed_group = worker_.transaction().journal().needed_group();
  blocked->state = Waiter::State::kDone;
  worker_.server().PostTo(blocked->worker, blocked->client,
                          [](Connection& connection) { connection.TakeServedReply(); });
  return true;
}

}  // namespace cairn
