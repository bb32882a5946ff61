// What importing and replication share: making another server's changes, a step at a time, and loading its
// snapshot out of sight. It all belongs to the first worker.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/server/server.h"

namespace cairn {

// About what one step takes in.
inline constexpr size_t kMirroredBytesPerStep = 128 << 10;

class Mirror {
 public:
  enum class Outcome : uint8_t {
    kRan,
    kTryAgain,
    kAwaitsLog,
    kDiskFull,
  };

  // Runs `step` as one transaction with every lock held, if there is room for it.
  Outcome Run(Worker& worker, absl::FunctionRef<void(Transaction&)> step);

 private:
  unsigned failed_locks_ = 0;
};

// Both need every lock. The first drops what an interrupted load has left.
void ClearStaging(Server& server, Transaction& transaction);
// The keyspaces to adopt, which are those that are staged or whose twins are in use. The catalog is first.
std::vector<KeyspaceId> KeyspacesToAdopt(Store& store);

}  // namespace cairn
