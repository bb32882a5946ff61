// Rebuilds the store from the checkpoint and the log after it, on as many threads as it has workers.
//
// Records go a batch at a time. The threads first decode the batch's parts, then each applies the
// records of its own partitions, in order. A batch with a record that spans keys is applied by one.
#pragma once

#include <atomic>
#include <functional>

#include "core/engine/checkpointer.h"
#include "core/store/store.h"
#include "persistence/storage.h"

namespace cairn {

struct RecoveryProgress {
  std::atomic<uint64_t> done_bytes = 0;
  std::atomic<uint64_t> total_bytes = 0;
};

struct Recovered {
  CheckpointStats checkpoint;
  uint64_t log_bytes = 0;  // Of the groups after it.
  persistence::LogPoint position;
};

// For reading a store in order to save it.
class DamageTolerance {
 public:
  virtual void OnDamage(const absl::Status& what) = 0;
  // A change to this key built on something that is lost.
  virtual void OnDoubtfulKey(KeyspaceId keyspace, std::string_view key) = 0;

 protected:
  ~DamageTolerance() = default;
};

// Replays all that can be read into a store with one worker, and writes nothing.
absl::Status ReplayDespiteDamage(Store& store, persistence::Storage& storage,
                                 const persistence::Environment& environment, DamageTolerance& tolerance);

// Nothing else may use the store meanwhile. `between_batches` may, through the transaction that it
// gets. On success the log is ready for new groups.
absl::StatusOr<Recovered> Recover(Store& store, persistence::Storage& storage,
                                  const persistence::Environment& environment, RecoveryProgress& progress,
                                  const std::function<void(Transaction&)>& between_batches);

}  // namespace cairn
