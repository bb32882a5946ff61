// Who wants to know when a key changes: transactions that watch it and commands that wait for it.
//
// An interest is added under its key's lock, so no change slips past it. It may be removed without,
// so that a disconnect never waits for a script. Any worker may call it.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/store/entry.h"
#include "core/store/hash.h"
#include "core/store/partition.h"

namespace cairn {

// A key, named by value. It stays the same key when databases are swapped.
struct KeyId {
  persistence::KeyspaceId keyspace = 0;
  std::string name;
  uint64_t hash = 0;

  bool operator==(const KeyId&) const = default;
  template <typename State>
  friend State AbslHashValue(State state, const KeyId& key) {
    return State::combine(std::move(state), key.keyspace, key.hash);
  }
};

struct Watch {
  std::atomic<bool> broken = false;
};

// A blocked command. Whoever moves it out of kWaiting decides how it ends.
struct Waiter {
  enum class State : uint8_t { kWaiting, kBeingServed, kDone };

  virtual ~Waiter() = default;

  std::atomic<State> state = State::kWaiting;
  bool spans_partitions = false;
  bool wake_on_loss = false;
};

class Interests {
 public:
  using Queue = std::list<std::shared_ptr<Waiter>>;

  explicit Interests(std::array<Partition, kPartitions>& partitions) : partitions_(partitions) {}

  // Returns whether the watch is new to the key.
  bool AddWatch(const KeyId& key, Watch& watch);
  void RemoveWatch(const KeyId& key, Watch& watch);
  // The result is the waiter's place in the key's queue.
  Queue::iterator AddWaiter(const KeyId& key, std::shared_ptr<Waiter> waiter);
  void RemoveWaiter(const KeyId& key, Queue::iterator place);

  // Breaks the key's watches, and returns whether commands wait for it.
  bool Signal(const KeyId& key);
  // The first `count` commands that still wait, oldest first.
  std::vector<std::shared_ptr<Waiter>> Waiting(const KeyId& key, size_t count);
  std::vector<KeyId> KeysIn(persistence::KeyspaceId keyspace);

  struct Counts {
    size_t watched_keys = 0;
    size_t awaited_keys = 0;
    size_t keys_awaited_for_loss = 0;
  };
  Counts counts();

 private:
  struct Interest {
    absl::flat_hash_set<Watch*> watches;
    Queue waiters;
  };
  struct Shard {
    std::mutex mutex;
    absl::flat_hash_map<KeyId, std::unique_ptr<Interest>> keys;
    size_t spanning_waiters = 0;
  };

  template <typename Change>
  auto Update(const KeyId& key, const Change& change);

  std::array<Partition, kPartitions>& partitions_;
  std::array<Shard, kPartitions> shards_;
};

}  // namespace cairn
