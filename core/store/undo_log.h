// What it takes to put back a transaction. It is kept only where that can happen: in a namespace with a
// cap, for a tenant's script, and for what a read on a replica expires. It belongs to one worker.
//
// A flat value is put back whole, which is cheap because its page is shared. Changes to trees and
// patches of strings are put back by records that say the reverse.
#pragma once

#include <memory>
#include <vector>

#include "core/store/entry.h"
#include "core/store/journal.h"
#include "core/store/store.h"
#include "io/byte_buffer.h"

namespace cairn {

class Transaction;

class UndoLog {
 public:
  bool enabled() const { return enabled_; }
  void Enable() { enabled_ = true; }
  // For a transaction that replaces at most one value. If that does not grow, nothing can refuse it.
  void EnableForOneValue() { enabled_ = for_one_value_ = true; }
  bool NeedsOldValue(bool grows) const { return enabled_ && (grows || !for_one_value_); }

  // The key was `old`, or missing if that is null.
  void Restore(KeyspaceId keyspace, const HashedName& name, OwnedEntry old);
  bool JustRestores(KeyspaceId keyspace, const HashedName& name) const;
  void Reverse(const Record& record);
  void RestoreKeyspace(KeyspaceId id, std::shared_ptr<Keyspace> old);

  // Both leave it empty and off.
  void Forget(Store& store) {
    enabled_ = for_one_value_ = false;
    if (!steps_.empty()) [[unlikely]]
      Clear(store);
  }
  void RollBack(Transaction& transaction);

 private:
  struct Step {
    enum class Kind : uint8_t { kEntry, kRecord, kKeyspace };
    Kind kind;
    KeyspaceId keyspace;
    size_t offset;  // In bytes_, of the name or the record.
    OwnedEntry entry;
  };

  void Clear(Store& store);

  bool enabled_ = false;
  bool for_one_value_ = false;
  std::vector<Step> steps_;
  io::ByteBuffer bytes_;
  std::vector<std::shared_ptr<Keyspace>> keyspaces_;
};

}  // namespace cairn
