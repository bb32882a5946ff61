// All the data in memory, shared by the workers. They reach it through transactions.
//
// Any worker may call it, with the locks that each call names.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/store/graveyard.h"
#include "core/store/interests.h"
#include "core/store/namespace.h"
#include "core/store/partition.h"
#include "core/store/reclaimer.h"
#include "core/store/token.h"

namespace cairn {

// Takes the images that a checkpoint in progress needs, under the key's lock.
class ImageSink {
 public:
  virtual void SaveImage(size_t worker, KeyspaceId keyspace, const Entry& entry) = 0;

 protected:
  ~ImageSink() = default;
};

struct LiveKeyspace {
  std::shared_ptr<Namespace> space;
  Database db = 0;
  std::shared_ptr<Keyspace> keyspace;

  // It can change only while every partition is locked.
  bool current() const { return space->keyspace(db) == keyspace.get(); }
};
using KeyspaceList = std::shared_ptr<const std::vector<LiveKeyspace>>;

class Store {
 public:
  Store(size_t workers, uint64_t seed, Deadline now);

  const IndexContext& context() const { return context_; }
  size_t workers() const { return context_.workers; }
  HashedName Hash(std::string_view name) const { return {name, HashName(name, context_.seed)}; }

  Partition& partition(size_t index) { return partitions_[index]; }
  Token& token() { return token_; }
  Reclaimer& reclaimer() { return reclaimer_; }
  Interests& interests() { return interests_; }
  Graveyard& graveyard() { return graveyard_; }

  // Set before the store is used, if at all.
  Follower* follower() const { return follower_; }
  void set_follower(Follower* follower) { follower_ = follower; }

  // Makes an empty one if there is none. Making an annex needs some partition's lock.
  std::shared_ptr<Namespace> NamespaceById(NamespaceId id);
  std::shared_ptr<Namespace> FindNamespace(NamespaceId id);
  // In order of id.
  KeyspaceList Keyspaces();
  // Of all of them.
  Usage usage();

  // Frees a keyspace that no namespace has any more, in the background. It may be null.
  void Discard(std::shared_ptr<Keyspace> keyspace);

  // With any partition locked.
  Keyspace& EnsureKeyspace(Namespace& space, Database db);

  // With every partition locked.
  std::shared_ptr<Keyspace> ExchangeKeyspace(Namespace& space, Database db,
                                             std::shared_ptr<Keyspace> replacement);
  void SetLimits(Namespace& space, const Limits& limits);
  void SetOrdered(Namespace& space, bool ordered);
  void SetReplica(bool is_replica);
  // The namespace must be empty. Whoever still holds it can no longer write to it.
  void Forget(Namespace& space);
  // Every later change gets a version above this one.
  void RaiseClocks(Version version);
  Version LatestVersion() const;
  // From now on, the first change to an entry no newer than `cut` first offers it to `sink`.
  void BeginSnapshot(Version cut, ImageSink& sink);

  // The snapshot's cut stays in place after it ends: then no keyspace asks for an image.
  Version snapshot_cut() const { return snapshot_cut_; }
  ImageSink& image_sink() const { return *image_sink_; }

  // Whether the data is another server's to change. Then nothing expires or is evicted but at its word.
  // It is certain only while a partition is locked.
  bool is_replica() const { return is_replica_.load(std::memory_order_relaxed); }

  // False as long as every value has always been in memory.
  bool has_cold_values() const { return has_cold_values_.load(std::memory_order_relaxed); }
  void NoteColdValue() {
    if (!has_cold_values()) has_cold_values_.store(true, std::memory_order_relaxed);
  }

  // Whether the data has filled the memory that it may use.
  bool memory_is_short() const { return memory_is_short_.load(std::memory_order_relaxed); }
  void set_memory_is_short(bool is_short) {
    if (memory_is_short() != is_short) memory_is_short_.store(is_short, std::memory_order_relaxed);
  }

 private:
  const std::shared_ptr<Namespace>& EnsureNamespace(NamespaceId id);
  static void SetQuota(Namespace& space, const std::shared_ptr<Quota>& quota);

  std::array<Partition, kPartitions> partitions_;
  Token token_;
  Graveyard graveyard_;
  Reclaimer reclaimer_;  // What it releases may go to the graveyard.
  Interests interests_{partitions_};

  alignas(64) const IndexContext context_;
  Version snapshot_cut_ = 0;
  ImageSink* image_sink_ = nullptr;
  Follower* follower_ = nullptr;
  std::atomic<bool> is_replica_ = false;
  std::atomic<bool> has_cold_values_ = false;
  std::atomic<bool> memory_is_short_ = false;

  alignas(64) std::mutex mutex_;
  std::map<NamespaceId, std::shared_ptr<Namespace>> namespaces_;
  KeyspaceList keyspaces_;  // Null when out of date.
};

}  // namespace cairn
