// A checkpoint holds large values and leaves as addresses, so they are cold after a start. This reads
// them back for as long as memory has plenty of room. The first worker steps it.
#pragma once

#include "core/engine/memory_governor.h"
#include "core/engine/page_round.h"
#include "core/pages/memory.h"

namespace cairn {

class Warmer final : public Job, private PageRound {
 public:
  Warmer(const MemoryGovernor& memory, persistence::Storage& storage, std::function<void()> wake)
      : PageRound(storage, std::move(wake)), memory_(memory) {}

  bool Step(Workplace& place) override {
    if (done_) return false;
    if (place.transaction.store().has_cold_values() && DataBytes() < memory_.budget() / 4 * 3)
      return StepRound(place);
    AbandonRound();
    done_ = true;
    return false;
  }

 private:
  Want WantOf(Address, bool cold) override { return cold ? Want::kBytes : Want::kNothing; }
  void Handle(PageRef& held, const absl::StatusOr<PageRef>& read) override {
    if (read.ok()) held = *read;
  }
  void EndRound() override { done_ = true; }

  const MemoryGovernor& memory_;
  bool done_ = false;
};

}  // namespace cairn
