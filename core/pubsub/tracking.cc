#include "core/pubsub/tracking.h"

#include <algorithm>
#include <mutex>

#include "core/pubsub/pubsub.h"
#include "core/server/connection.h"
#include "core/server/info_writer.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using NameList = std::vector<std::string>;

NamespaceId NamespaceOf(KeyspaceId keyspace) { return keyspace / kDatabases; }

// RESP2 has no pushes, so it can be told only on another connection that has subscribed.
void DeliverInvalidation(Connection& connection, const NameList* names, bool redirected, GroupNumber group) {
  Reply message(connection.session().protocol());
  if (message.resp3()) {
    message.Push(2);
    message.Bulk("invalidate");
  } else {
    if (!redirected || !connection.session().In(Mode::kSubscribed)) return;
    message.Array(3);
    message.Bulk("message");
    message.Bulk("__redis__:invalidate");
  }
  if (names == nullptr) {
    message.Null();
  } else {
    message.Array(names->size());
    for (const std::string& name : *names) message.Bulk(name);
  }
  connection.Deliver(message.output().copied(), group);
}

void DeliverBrokenRedirect(Connection& connection, ClientId target, GroupNumber group) {
  Reply message(connection.session().protocol());
  if (!message.resp3()) return;
  message.Push(2);
  message.Bulk("tracking-redir-broken");
  message.Integer(static_cast<int64_t>(target));
  connection.Deliver(message.output().copied(), group);
}

}  // namespace

Tracking::Tracking(Server& server) : server_(server), courier_(server.feature<PubSub>().courier()) {
  server.commands().Add(TrackingCommands());
}

std::shared_ptr<TrackingTable> Tracking::TableOf(NamespaceId space) {
  const std::shared_lock lock(mutex_);
  const auto found = tables_.find(space);
  return found == tables_.end() ? nullptr : found->second.lock();
}

void Tracking::Start(Session& session, TrackingOptions options) {
  Tracked& tracked = session.state<Tracked>();
  if (!tracked.cache) {
    const std::lock_guard lock(mutex_);
    std::weak_ptr<TrackingTable>& known = tables_[session.space()->id()];
    tracked.table = known.lock();
    if (!tracked.table) known = tracked.table = std::make_shared<TrackingTable>(session.space());
    tracked.cache = std::make_shared<Cache>();
    tracked.cache->client = session.id();
    tracked.cache->worker = session.worker().index();
    tracked.table->Add(tracked.cache);
    ++sessions_;
  }
  tracked.cache->redirect = options.redirect;
  tracked.cache->skips_own_writes = options.no_loop;
  if (options.broadcast && options.prefixes.empty()) options.prefixes.emplace();
  for (const std::string& prefix : options.prefixes) tracked.table->AddPrefix(tracked.cache, prefix);
  options.prefixes.merge(tracked.options.prefixes);
  session.Set(Mode::kTracking, true);
  session.Set(Mode::kObserved, !options.broadcast);
  session.client().labels.Update([&](ClientLabels& labels) {
    labels.redirect = static_cast<int64_t>(options.redirect);
    labels.tracks_prefixes = options.broadcast;
  });
  tracked.options = std::move(options);
}

void Tracking::End(Session& session) {
  if (!session.In(Mode::kTracking)) return;
  Tracked& tracked = session.state<Tracked>();
  tracked.table->Remove(tracked.cache, tracked.options.prefixes);
  tracked = {};
  --sessions_;
  session.Set(Mode::kTracking, false);
  session.Set(Mode::kObserved, false);
  session.client().labels.Update([](ClientLabels& labels) {
    labels.redirect = -1;
    labels.tracks_prefixes = false;
  });
  const std::lock_guard lock(mutex_);
  if (tables_[session.space()->id()].expired()) tables_.erase(session.space()->id());
}

void Tracking::Leave(Session& session) {
  if (!session.In(Mode::kTracking)) return;
  // Nothing that it has cached holds in the next namespace.
  if (Connection* const connection = session.worker().Find(session.id()))
    DeliverInvalidation(*connection, nullptr, /*redirected=*/false, 0);
  End(session);
}

void Tracking::Configure(const Config& config, const Config& old) {
  if (config.max_tracked_keys == old.max_tracked_keys) return;
  Worker& worker = server_.worker(0);
  worker.loop().Post([this, &worker] {
    const std::shared_lock lock(mutex_);
    for (const auto& [space, known] : tables_) {
      if (const std::shared_ptr<TrackingTable> table = known.lock())
        Shrink(worker, space, *table, server_.config()->max_tracked_keys);
    }
  });
}

void Tracking::Observe(Session& session, const Request& request, Origin origin, const Status&) {
  if (!session.In(Mode::kTracking)) return;
  Tracked& tracked = session.state<Tracked>();
  const TrackingOptions& options = tracked.options;
  const CommandInfo& command = *request.command;
  const bool caches = !options.broadcast && (options.opt_in ? tracked.opted : !tracked.opted);
  if (origin == Origin::kClient && command.name != "multi" && !command.name.starts_with("client|"))
    tracked.opted = false;
  if (!caches || !command.Has(command_flag::kReadOnly) || command.Has(command_flag::kRunsCommands)) return;
  command.ForEachKey(request.argv, [&](size_t index, KeyFlags) {
    tracked.table->Note(session.store().Hash(request.argv[index]), tracked.cache);
  });
  Shrink(session.worker(), session.space()->id(), *tracked.table, session.worker().config().max_tracked_keys);
}

void Tracking::Shrink(Worker& worker, NamespaceId space, TrackingTable& table, size_t most_keys) {
  while (most_keys > 0 && table.keys() > most_keys) {
    const std::optional<TrackingTable::Forgotten> evicted = table.Evict(worker.transaction().random()());
    if (!evicted) return;
    const Names names = std::make_shared<NameList>(1, evicted->first);
    for (const std::shared_ptr<Cache>& cache : evicted->second) Invalidate(worker, space, cache, names);
  }
}

void Tracking::Tell(Worker& worker, Session* author, const Transaction::News& news) {
  if (sessions_ == 0) return;
  for (std::span<const KeyId> rest = news.changed_keys; !rest.empty();) {
    const NamespaceId space = NamespaceOf(rest.front().keyspace);
    const size_t count = std::find_if(rest.begin(), rest.end(),
                                      [&](const KeyId& key) { return NamespaceOf(key.keyspace) != space; }) -
                         rest.begin();
    TellOfKeys(worker, author != nullptr ? author->id() : 0, space, rest.first(count));
    rest = rest.subspan(count);
  }
  std::set<NamespaceId> flushed;
  for (const KeyspaceId keyspace : news.changed_keyspaces) flushed.insert(NamespaceOf(keyspace));
  for (const NamespaceId space : flushed) {
    const std::shared_ptr<TrackingTable> table = TableOf(space);
    for (const std::shared_ptr<Cache>& cache : table ? table->Clear() : Caches())
      Invalidate(worker, space, cache, nullptr);
  }
  // Its own invalidations follow this reply, and not the rest of its pipeline.
  if (author != nullptr && author->In(Mode::kTracking)) courier_.Exchange(worker);
}

void Tracking::TellOfKeys(Worker& worker, ClientId author, NamespaceId space, std::span<const KeyId> keys) {
  const std::shared_ptr<TrackingTable> table = TableOf(space);
  if (!table) return;
  const auto skips = [&](const Cache& cache) { return cache.client == author && cache.skips_own_writes; };
  for (const KeyId& key : keys) {
    const HashedName name{key.name, key.hash};
    const Caches caches = table->Take(name);
    const Names names = caches.empty() ? nullptr : std::make_shared<NameList>(1, key.name);
    // The same transaction may have read the key after changing it, so an author that is not told
    // stays noted.
    for (const std::shared_ptr<Cache>& cache : caches)
      skips(*cache) ? table->Note(name, cache) : Invalidate(worker, space, cache, names);
  }
  table->ForEachPrefix([&](std::string_view prefix, const Caches& caches) {
    std::set<std::string_view> matching;
    for (const KeyId& key : keys) {
      if (key.name.starts_with(prefix)) matching.insert(key.name);
    }
    if (matching.empty()) return;
    const Names names = std::make_shared<NameList>(matching.begin(), matching.end());
    for (const std::shared_ptr<Cache>& cache : caches) {
      if (!skips(*cache)) Invalidate(worker, space, cache, names);
    }
  });
}

void Tracking::Invalidate(Worker& worker, NamespaceId space, const std::shared_ptr<Cache>& cache,
                          const Names& names) {
  if (!cache->active) return;
  const ClientId redirect = cache->redirect;
  const std::shared_ptr<Client> target = redirect == 0 ? nullptr : server_.clients().Find(redirect);
  const bool redirected = target != nullptr;
  courier_.Send(worker, redirected ? target->worker : cache->worker, redirected ? redirect : cache->client,
                [=](Connection& connection, GroupNumber group) {
                  if (connection.session().space()->id() != space || (!redirected && !cache->active)) return;
                  if (redirect != 0 && !redirected) return DeliverBrokenRedirect(connection, redirect, group);
                  DeliverInvalidation(connection, names.get(), redirected, group);
                });
}

void Tracking::AddInfo(Session& session, InfoWriter& info) {
  if (!info.Section("Stats")) return;
  const std::shared_ptr<TrackingTable> table = TableOf(session.space()->id());
  info.Add("tracking_total_keys", table ? table->keys() : 0);
  info.Add("tracking_total_items", table ? table->items() : 0);
  info.Add("tracking_total_prefixes", table ? table->prefixes() : 0);
}

}  // namespace cairn
