// Reads a stopped store without changing it, past any damage, and says what is wrong. One thread uses it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/store/store.h"
#include "persistence/storage.h"

namespace cairn {

// Gets one line for each finding.
using Findings = std::function<void(const std::string&)>;

// Gets what can still be read.
class Survivors {
 public:
  virtual absl::Status PutValue(KeyspaceId keyspace, const Entry& entry, std::string_view bytes) = 0;
  // A large collection comes a leaf at a time. A sorted set's items come twice.
  virtual absl::Status PutItems(KeyspaceId keyspace, const Entry& entry, const PackedItems& items) = 0;

 protected:
  ~Survivors() = default;
};

struct InspectionTotals {
  uint64_t whole_keys = 0;
  uint64_t damaged_keys = 0;
  uint64_t findings = 0;
};

// Recovers the store in memory and reads every value. It fails only if there is no store to read.
absl::StatusOr<InspectionTotals> Inspect(const persistence::Environment& environment,
                                         const std::vector<std::string>& directories,
                                         const Findings& findings, Survivors* survivors);

}  // namespace cairn
