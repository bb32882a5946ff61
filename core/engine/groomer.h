// A round over all that is in memory, to move it out of sparse slabs and to keep the keys' times of
// last use from wrapping around. The first worker steps it.
#pragma once

#include "core/engine/index_walk.h"
#include "core/engine/memory_governor.h"

namespace cairn {

class Groomer final : public Job, private WalkVisitor {
 public:
  Groomer(const MemoryGovernor& memory, const io::Clock& clock)
      : memory_(memory), clock_(clock), started_(clock.Steady()), ended_(started_) {}

  void Tick(Workplace& place) override;
  bool Step(Workplace& place) override;
  uint64_t moved() const { return moved_.value(); }

 private:
  bool VisitKey(Slot& slot, uint64_t hash) override;
  void VisitLeaf(PageRef& leaf) override;

  const MemoryGovernor& memory_;
  const io::Clock& clock_;
  IndexWalk walk_{/*buckets_per_step=*/16, /*may_skip=*/false};
  bool in_round_ = false;
  bool compacts_ = false;
  int64_t seconds_ = 0;
  io::Duration started_;
  io::Duration ended_;
  uint64_t moved_at_start_ = 0;
  uint64_t visited_ = 0;
  io::Duration rest_{};
  Counter moved_;
};

}  // namespace cairn
