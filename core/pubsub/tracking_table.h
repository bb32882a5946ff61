// Which clients may have cached which keys of one namespace. Any worker may call it.
//
// Invariant: a key is noted under its lock, and taken under its lock when it changes, so no change
// after a read goes untold. As in Redis, a key is a name in any database.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <string>
#include <unordered_map>

#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "core/server/clients.h"
#include "core/store/hash.h"

namespace cairn {

// One client's cache, from CLIENT TRACKING ON to OFF.
struct Cache {
  ClientId client = 0;
  size_t worker = 0;
  std::atomic<ClientId> redirect = 0;
  std::atomic<bool> skips_own_writes = false;
  std::atomic<bool> active = true;
};
using Caches = absl::btree_set<std::shared_ptr<Cache>>;

class TrackingTable {
 public:
  using Forgotten = std::pair<std::string, Caches>;

  // While it lasts, the namespace's transactions list every key that they change.
  explicit TrackingTable(std::shared_ptr<Namespace> space);
  TrackingTable(const TrackingTable&) = delete;
  ~TrackingTable();

  void Add(const std::shared_ptr<Cache>& cache);
  void AddPrefix(const std::shared_ptr<Cache>& cache, const std::string& prefix);
  // Its keys stay until they change or are evicted.
  void Remove(const std::shared_ptr<Cache>& cache, const std::set<std::string>& prefixes);

  void Note(const HashedName& key, const std::shared_ptr<Cache>& cache);
  // Those who had it noted.
  Caches Take(const HashedName& key);
  // Forgets the key that a random number picks.
  std::optional<Forgotten> Evict(uint64_t random);
  // Forgets every key, and returns every cache.
  Caches Clear();
  void ForEachPrefix(absl::FunctionRef<void(std::string_view, const Caches&)> visit);

  size_t keys() const { return keys_; }
  size_t items() const { return items_; }
  size_t prefixes() const { return prefix_count_; }

 private:
  // By hash. Unlike Abseil's tables, it can give a key at random.
  using Readers = std::unordered_multimap<uint64_t, Forgotten>;
  struct alignas(64) Stripe {
    std::mutex mutex;
    Readers readers;
  };

  Stripe& StripeOf(uint64_t hash) { return stripes_[hash % stripes_.size()]; }
  static Readers::iterator Find(Readers& readers, const HashedName& key);
  Forgotten Extract(Readers& readers, Readers::iterator key);

  const std::shared_ptr<Namespace> space_;
  std::array<Stripe, 128> stripes_;  // So many that one grows within a millisecond.
  std::atomic<size_t> keys_ = 0;
  std::atomic<size_t> items_ = 0;

  alignas(64) std::atomic<size_t> prefix_count_ = 0;
  std::shared_mutex mutex_;
  Caches caches_;
  std::map<std::string, Caches> by_prefix_;
};

}  // namespace cairn
