// Reads back everything that the store needs from its disks, slowly, to find damage while it can still
// be mended. What is also in memory is written anew; the rest is reported. The first worker steps it.
#pragma once

#include <atomic>

#include "core/engine/checkpointer.h"
#include "core/engine/page_round.h"

namespace cairn {

struct ScrubStats {
  Counter rounds;
  std::atomic<uint64_t> mended = 0;
  std::atomic<uint64_t> lost = 0;  // Values and leaves that cannot be read, each time that they are met.
};

class Scrubber final : public Job, private PageRound {
 public:
  Scrubber(persistence::Storage& storage, Checkpointer& checkpointer, const io::Clock& clock,
           std::function<void()> wake)
      : PageRound(storage, std::move(wake)),
        checkpointer_(checkpointer),
        clock_(clock),
        last_start_(clock.Steady()) {}

  void set_interval(std::chrono::seconds interval) { interval_seconds_ = interval.count(); }
  const ScrubStats& stats() const { return stats_; }

  void Tick(Workplace& place) override;
  bool Step(Workplace& place) override;

 private:
  Want WantOf(Address address, bool cold) override;
  void Handle(PageRef& held, const absl::StatusOr<PageRef>& read) override;
  void EndRound() override;
  // On the blob thread.
  void CheckSomeChunks();

  Checkpointer& checkpointer_;
  const io::Clock& clock_;
  std::atomic<int64_t> interval_seconds_ = 0;
  io::Duration last_start_;
  bool in_round_ = false;
  int64_t allowance_ = 0;  // Of work before the next tick.

  std::atomic<bool> checks_chunks_ = false;
  size_t next_chunk_ = 0;
  ScrubStats stats_;
};

}  // namespace cairn
