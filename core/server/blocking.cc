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
  if (wanted.retry_millis > 0) RetryIn(*blocked, wanted.retry_millis);
  session.blocked = blocked;
  session.interrupted = true;
}

void Blocking::Forget(Session& session) {
  const std::shared_ptr<BlockedCommand> blocked = std::move(session.blocked);
  for (const auto& [key, place] : blocked->places)
    worker_.transaction().store().interests().RemoveWaiter(key, place);
  if (blocked->timeout) timeouts_.erase(*blocked->timeout);
  if (blocked->retry) retries_.erase(*blocked->retry);
}

void Blocking::RetryIn(BlockedCommand& blocked, int64_t millis) {
  const io::Duration due =
      worker_.clock().Steady() + std::chrono::milliseconds(std::min(millis, kLongestTimeoutMillis));
  if (blocked.retry && (*blocked.retry)->first <= due) return;
  if (blocked.retry) retries_.erase(*blocked.retry);
  blocked.retry = retries_.emplace(due, blocked.client);
}

void Blocking::RetryDue(io::Duration now) {
  Transaction& transaction = worker_.transaction();
  while (!retries_.empty() && retries_.begin()->first <= now) {
    worker_.BeginWork();
    if (retries_.empty() || retries_.begin()->first > now) return;
    BlockedCommand& blocked = *worker_.Find(retries_.begin()->second)->session().blocked;
    retries_.erase(*std::exchange(blocked.retry, std::nullopt));
    if (!transaction.locks().TryTakeToken(/*starving=*/false)) {
      RetryIn(blocked, 1);
      continue;
    }
    std::vector<KeyId> keys;
    for (const auto& [key, place] : blocked.places) {
      transaction.locks().Lock(PartitionOf(key.hash));
      keys.push_back(key);
    }
    ServeAll(std::move(keys));
    transaction.locks().Release();
    transaction.Select(*worker_.server().default_namespace(), 0);
    transaction.journal().TakeNeededGroup();
  }
}

io::Duration Blocking::NextDue(io::Duration latest) const {
  for (const BlockedCommand::Timeouts* times : {&timeouts_, &retries_}) {
    if (!times->empty()) latest = std::min(latest, times->begin()->first);
  }
  return latest;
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
  ServeAll(std::move(ready));
}

void Blocking::ServeAll(std::vector<KeyId> ready) {
  for (size_t i = 0; i < ready.size(); ++i) ServeKey(KeyId(std::move(ready[i])), ready);
}

void Blocking::Announce(Session* author, std::vector<KeyId>& ready) {
  Transaction& transaction = worker_.transaction();
  if (!transaction.has_news()) return;
  Transaction::News news = transaction.TakeNews();
  // A dropped database's memory is worth having back before the next tick.
  if (!news.changed_keyspaces.empty()) worker_.WakeForJobs();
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
  const io::Duration began = worker_.clock().Steady();
  if (const std::optional<BlockRequest> again = worker_.dispatcher().RunBlocked(*blocked, reply)) {
    blocked->state = Waiter::State::kWaiting;
    if (again->retry_millis == 0) return false;
    worker_.server().PostTo(blocked->worker, blocked->client,
                            [millis = again->retry_millis](Connection& connection) {
                              Session& session = connection.session();
                              if (session.blocked)
                                session.worker().blocking().RetryIn(*session.blocked, millis);
                            });
    return false;
  }
  blocked->micros = std::chrono::floor<std::chrono::microseconds>(worker_.clock().Steady() - began).count();
  blocked->reply.swap(reply.output());
  blocked->needed_group = worker_.transaction().journal().needed_group();
  blocked->state = Waiter::State::kDone;
  worker_.server().PostTo(blocked->worker, blocked->client,
                          [](Connection& connection) { connection.TakeServedReply(); });
  return true;
}

}  // namespace cairn
