// A round over every value and leaf, for work that needs some of them read from disk.
//
// A step that meets such a page fetches it through the loop, and is taken again when it has arrived.
// So the worker never waits, and the page is handled under its key's lock. One worker steps it.
#pragma once

#include <memory>

#include "core/engine/index_walk.h"
#include "core/engine/page_fetcher.h"

namespace cairn {

class PageRound : private WalkVisitor {
 public:
  PageRound(persistence::Storage& storage, std::function<void()> wake)
      : storage_(storage), wake_(std::move(wake)) {}
  virtual ~PageRound() = default;

 protected:
  enum class Want : uint8_t { kNothing, kBytes, kCopyOnDisk };

  // Returns false if it has to wait. Calls EndRound() at the end.
  bool StepRound(Workplace& place);
  void AbandonRound() { arrived_.reset(); }

  // For a page that has an address. kBytes is content with the page in memory, if it is there.
  virtual Want WantOf(Address address, bool cold) = 0;
  // Changes `held` to say where the same bytes now are, if it likes. `read` is what was wanted.
  virtual void Handle(PageRef& held, const absl::StatusOr<PageRef>& read) = 0;
  virtual void VisitInline(Slot&) {}
  virtual void EndRound() = 0;

  persistence::Storage& storage_;

 private:
  bool VisitKey(Slot& slot, uint64_t hash) override;
  void VisitLeaf(PageRef& page) override;
  bool EndStep(Transaction&, const LiveKeyspace&) override;

  const std::function<void()> wake_;
  IndexWalk walk_{/*buckets_per_step=*/32, /*may_skip=*/false};
  io::Loop* loop_ = nullptr;
  std::shared_ptr<PageFetcher> fetcher_;  // What this try of the step asks for.
  std::shared_ptr<PageFetcher> arrived_;  // What the try before did.
  // Addresses that earlier tries of the step have dealt with, and that this one has.
  absl::flat_hash_set<uint64_t> handled_;
  std::vector<uint64_t> handled_now_;
};

}  // namespace cairn
