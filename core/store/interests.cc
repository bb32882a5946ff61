#include "core/store/interests.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"

namespace cairn {

template <typename Change>
auto Interests::Update(const KeyId& key, const Change& change) {
  Shard& shard = shards_[PartitionOf(key.hash)];
  Partition& partition = partitions_[PartitionOf(key.hash)];
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.keys.try_emplace(key).first;
  if (!found->second) found->second = std::make_unique<Interest>();
  const absl::Cleanup tidy = [&] {
    if (found->second->watches.empty() && found->second->waiters.empty()) shard.keys.erase(found);
    partition.has_interests.store(!shard.keys.empty(), std::memory_order_relaxed);
    partition.has_spanning_waiters.store(shard.spanning_waiters > 0, std::memory_order_relaxed);
  };
  return change(*found->second, shard);
}

bool Interests::AddWatch(const KeyId& key, Watch& watch) {
  return Update(key, [&](Interest& interest, Shard&) { return interest.watches.insert(&watch).second; });
}

void Interests::RemoveWatch(const KeyId& key, Watch& watch) {
  Update(key, [&](Interest& interest, Shard&) { interest.watches.erase(&watch); });
}

Interests::Queue::iterator Interests::AddWaiter(const KeyId& key, std::shared_ptr<Waiter> waiter) {
  return Update(key, [&](Interest& interest, Shard& shard) {
    if (waiter->spans_partitions) ++shard.spanning_waiters;
    return interest.waiters.insert(interest.waiters.end(), std::move(waiter));
  });
}

void Interests::RemoveWaiter(const KeyId& key, Queue::iterator place) {
  Update(key, [&](Interest& interest, Shard& shard) {
    if ((*place)->spans_partitions) --shard.spanning_waiters;
    interest.waiters.erase(place);
  });
}

bool Interests::Signal(const KeyId& key) {
  Shard& shard = shards_[PartitionOf(key.hash)];
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.keys.find(key);
  if (found == shard.keys.end()) return false;
  for (Watch* watch : found->second->watches) watch->broken = true;
  return !found->second->waiters.empty();
}

std::vector<std::shared_ptr<Waiter>> Interests::Waiting(const KeyId& key, size_t count) {
  std::vector<std::shared_ptr<Waiter>> waiting;
  Update(key, [&](Interest& interest, Shard&) {
    for (auto waiter = interest.waiters.begin(); waiter != interest.waiters.end() && waiting.size() < count;
         ++waiter) {
      if ((*waiter)->state != Waiter::State::kDone) waiting.push_back(*waiter);
    }
  });
  return waiting;
}

std::vector<KeyId> Interests::KeysIn(persistence::KeyspaceId keyspace) {
  std::vector<KeyId> keys;
  for (size_t partition = 0; partition < kPartitions; ++partition) {
    if (!partitions_[partition].has_interests.load(std::memory_order_relaxed)) continue;
    const std::lock_guard lock(shards_[partition].mutex);
    for (const auto& [key, interest] : shards_[partition].keys) {
      if (key.keyspace == keyspace) keys.push_back(key);
    }
  }
  return keys;
}

Interests::Counts Interests::counts() {
  Counts counts;
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    for (const auto& [key, interest] : shard.keys) {
      counts.watched_keys += interest->watches.empty() ? 0 : 1;
      counts.awaited_keys += interest->waiters.empty() ? 0 : 1;
      const auto minds_loss = [](const std::shared_ptr<Waiter>& waiter) { return waiter->wake_on_loss; };
      if (std::any_of(interest->waiters.begin(), interest->waiters.end(), minds_loss))
        ++counts.keys_awaited_for_loss;
    }
  }
  return counts;
}

}  // namespace cairn
