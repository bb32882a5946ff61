// Gets back the room in segments that are mostly dead, by copying what still lives in them.
//
// Each checkpoint counts every segment's live bytes. The cleaner picks the emptiest, moves what the
// index still points to there, and asks for the checkpoint that will find them empty. It frees nothing
// itself, so a value that it misses is merely left where it was. The first worker steps it.
#pragma once

#include "absl/container/flat_hash_set.h"
#include "core/engine/disk_governor.h"
#include "core/engine/page_round.h"

namespace cairn {

class Cleaner final : public Job, private PageRound {
 public:
  Cleaner(persistence::Storage& storage, Checkpointer& checkpointer, DiskGovernor& disk,
          std::function<void()> wake)
      : PageRound(storage, std::move(wake)), checkpointer_(checkpointer), disk_(disk) {}

  bool Step(Workplace& place) override;
  uint64_t moved_bytes() const { return moved_bytes_.value(); }

 private:
  void Plan();
  Want WantOf(Address address, bool cold) override;
  void Handle(PageRef& held, const absl::StatusOr<PageRef>& read) override;
  void VisitInline(Slot& slot) override;
  void EndRound() override;

  Checkpointer& checkpointer_;
  DiskGovernor& disk_;

  // What the last plan was made from.
  struct Basis {
    uint64_t checkpoints = 0;
    bool tight = false;
    bool idle = false;
    bool index_is_too_large = false;
    bool operator==(const Basis&) const = default;
  };
  std::optional<Basis> planned_;
  uint64_t awaited_checkpoint_ = 0;  // The one that will show what the last round freed.

  absl::flat_hash_set<persistence::SegmentId> victims_;
  bool outlines_ = false;
  bool in_round_ = false;
  bool changed_any_ = false;
  Counter moved_bytes_;
};

}  // namespace cairn
