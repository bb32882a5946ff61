#include "core/store/store.h"

#include <algorithm>

namespace cairn {

Store::Store(size_t workers, uint64_t seed, Deadline now)
    : reclaimer_(workers),
      context_{.seed = seed, .workers = workers, .started = now, .reclaimer = reclaimer_} {}

std::shared_ptr<Namespace> Store::NamespaceById(NamespaceId id) {
  const std::lock_guard lock(mutex_);
  return EnsureNamespace(id);
}

const std::shared_ptr<Namespace>& Store::EnsureNamespace(NamespaceId id) {
  std::shared_ptr<Namespace>& space = namespaces_[id];
  if (space) return space;
  space = std::make_shared<Namespace>(id);
  if (IsAnnex(id)) {
    Namespace& owner = *EnsureNamespace(id & ~kAnnexBit);
    space->quota_ = owner.quota_;
    owner.owned_annex_ = space;
    owner.annex_.store(space.get(), std::memory_order_release);
  }
  return space;
}

void Store::SetQuota(Namespace& space, const std::shared_ptr<Quota>& quota) {
  space.quota_ = quota;
  if (space.annex() != nullptr) space.annex()->quota_ = quota;
}

std::shared_ptr<Namespace> Store::FindNamespace(NamespaceId id) {
  const std::lock_guard lock(mutex_);
  const auto found = namespaces_.find(id);
  return found == namespaces_.end() ? nullptr : found->second;
}

KeyspaceList Store::Keyspaces() {
  const std::lock_guard lock(mutex_);
  if (keyspaces_) return keyspaces_;
  std::vector<LiveKeyspace> list;
  for (const auto& [id, space] : namespaces_) {
    for (Database db = 0; db < kDatabases; ++db) {
      if (space->owned_[db]) list.push_back({space, db, space->owned_[db]});
    }
  }
  return keyspaces_ = std::make_shared<const std::vector<LiveKeyspace>>(std::move(list));
}

Usage Store::usage() {
  Usage sum;
  const KeyspaceList keyspaces = Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) sum += live.keyspace->usage();
  return sum;
}

void Store::Discard(std::shared_ptr<Keyspace> keyspace) {
  if (keyspace) reclaimer_.Retire([this, keyspace = std::move(keyspace)] { graveyard_.Bury(keyspace); });
}

Keyspace& Store::EnsureKeyspace(Namespace& space, Database db) {
  const std::lock_guard lock(mutex_);
  if (!space.owned_[db]) {
    space.owned_[db] = std::make_shared<Keyspace>(context_);
    space.owned_[db]->SetOrdered(space.ordered_);
    space.keyspaces_[db].store(space.owned_[db].get(), std::memory_order_release);
    keyspaces_.reset();
  }
  return *space.owned_[db];
}

std::shared_ptr<Keyspace> Store::ExchangeKeyspace(Namespace& space, Database db,
                                                  std::shared_ptr<Keyspace> replacement) {
  const std::lock_guard lock(mutex_);
  if (replacement) graveyard_.Bury(replacement->SetOrdered(space.ordered_));
  space.keyspaces_[db].store(replacement.get(), std::memory_order_release);
  keyspaces_.reset();
  return std::exchange(space.owned_[db], std::move(replacement));
}

void Store::SetLimits(Namespace& space, const Limits& limits) {
  if (limits == Limits()) return SetQuota(space, nullptr);
  const Usage usage = space.usage();
  SetQuota(space, std::make_shared<Quota>());
  Quota& quota = *space.quota_;
  quota.limits = limits;
  if (limits.max_keys > 0) quota.keys.emplace(workers(), limits.max_keys - usage.keys);
  if (limits.max_bytes > 0) quota.bytes.emplace(workers(), limits.max_bytes - usage.bytes);
  if (limits.writes_per_second > 0) {
    quota.rate.emplace(workers(), limits.writes_per_second,
                       limits.burst > 0 ? limits.burst : limits.writes_per_second);
  }
}

void Store::SetReplica(bool is_replica) {
  is_replica_.store(is_replica, std::memory_order_relaxed);
  const std::lock_guard lock(mutex_);
  for (const auto& [id, space] : namespaces_) {
    if (!IsAnnex(id) && space->quota() != nullptr) SetLimits(*space, Limits(space->quota()->limits));
  }
}

void Store::SetOrdered(Namespace& space, bool ordered) {
  space.ordered_ = ordered;
  for (Database db = 0; db < kDatabases; ++db) {
    if (Keyspace* const keyspace = space.keyspace(db)) graveyard_.Bury(keyspace->SetOrdered(ordered));
  }
}

void Store::Forget(Namespace& space) {
  SetQuota(space, std::make_shared<Quota>());
  space.quota_->dropped = true;
  const std::lock_guard lock(mutex_);
  namespaces_.erase(space.id() | kAnnexBit);
  namespaces_.erase(space.id());
}

void Store::RaiseClocks(Version version) {
  for (Partition& partition : partitions_) partition.clock = std::max(partition.clock, version);
}

Version Store::LatestVersion() const {
  Version latest = 0;
  for (const Partition& partition : partitions_) latest = std::max(latest, partition.clock);
  return latest;
}

void Store::BeginSnapshot(Version cut, ImageSink& sink) {
  RaiseClocks(cut);
  snapshot_cut_ = cut;
  image_sink_ = &sink;
}

}  // namespace cairn
