// Puts the names of an ordered namespace's keys in order, after a start or once it becomes ordered.
// It belongs to one worker.
#pragma once

#include <vector>

#include "core/engine/job.h"

namespace cairn {

class NameSorter final : public Job {
 public:
  void Tick(Workplace& place) override {
    const KeyspaceList keyspaces = place.transaction.store().Keyspaces();
    unsorted_.clear();
    for (const LiveKeyspace& live : *keyspaces) {
      if (live.keyspace->unsorted() < kScanEnd) unsorted_.push_back(live);
    }
  }

  bool Step(Workplace& place) override {
    if (unsorted_.empty()) return false;
    const LiveKeyspace& live = unsorted_.back();
    const ScanPosition from = live.keyspace->unsorted();
    if (from < kScanEnd && !place.transaction.locks().TryLock(PartitionAt(from))) return false;
    const bool goes_on = from < kScanEnd && from == live.keyspace->unsorted() && live.current();
    goes_on ? live.keyspace->SortSome() : unsorted_.pop_back();
    place.finish();
    return true;
  }

 private:
  std::vector<LiveKeyspace> unsorted_;
};

}  // namespace cairn
