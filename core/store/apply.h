// The one way in which records change the store: for recovery, replicas, restoring and undoing.
#pragma once

#include "core/store/transaction.h"

namespace cairn {

// `hash` is that of the record's key. It expires nothing, and gives the key the record's version.
// Returns false, having changed nothing, if the record does not fit what is there.
bool Apply(Transaction& transaction, const Record& record, uint64_t hash);

}  // namespace cairn
