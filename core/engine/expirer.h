// Deletes keys and hash fields that have expired and that no command has come across.
//
// The index knows the earliest deadline of every pair of buckets, table and share, so a sweep touches
// only what is due. Each worker has one, for its own share of the partitions.
#pragma once

#include <vector>

#include "core/engine/job.h"

namespace cairn {

class Expirer final : public Job {
 public:
  explicit Expirer(Store& store) : store_(store) {}

  void Tick(Workplace& place) override;
  bool Step(Workplace& place) override;

  // For a namespace at its quota: expires some of its keys, in any share. Returns whether any went.
  static bool Reclaim(Workplace& place, Namespace& space);

 private:
  Store& store_;
  std::vector<LiveKeyspace> due_;
  bool found_any_ = false;  // In the sweep of the last of them.
};

}  // namespace cairn
