// Moves values and leaves that are little used out of memory, leaving their addresses.
//
// A hand goes round the index. It halves a key's count of uses, and takes the value of one that has
// none left. What is on disk already is only let go of. One thread steps it at a time.
#pragma once

#include "core/engine/index_walk.h"
#include "persistence/storage.h"

namespace cairn {

class Spiller final : private WalkVisitor {
 public:
  Spiller(Store& store, persistence::Storage& storage) : store_(store), storage_(storage) {}

  // Returns false if it can do nothing just now. Without `may_write`, it takes only what is on disk.
  bool Step(Workplace& place, bool may_write);
  // A whole round has found nothing that could ever go.
  bool exhausted() const { return exhausted_; }
  void TryAgain() {
    exhausted_ = false;
    saw_candidate_ = true;
  }
  uint64_t spilled() const { return spilled_.value(); }

 private:
  bool VisitKey(Slot& slot, uint64_t hash) override;
  void VisitLeaf(PageRef& leaf) override;
  bool IsCandidate(Address address);
  // Null if the page should stay for now.
  Address Place(const PageRef& page);

  Store& store_;
  persistence::Storage& storage_;
  IndexWalk walk_{/*buckets_per_step=*/16, /*may_skip=*/true};
  bool may_write_ = true;
  bool saw_candidate_ = true;
  bool exhausted_ = false;
  unsigned idle_rounds_ = 0;
  Counter spilled_;
};

}  // namespace cairn
