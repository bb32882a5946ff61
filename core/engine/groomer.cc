#include "core/engine/groomer.h"

#include "core/pages/memory.h"

namespace cairn {
namespace {

constexpr std::chrono::seconds kAgingInterval(UsageMark::kAgingSeconds);
constexpr std::chrono::seconds kLongestRest(60);

}  // namespace

void Groomer::Tick(Workplace&) {
  const io::Duration now = clock_.Steady();
  const bool wants_compacting = memory_.fragmented() && now - ended_ >= rest_;
  if (in_round_ || (!wants_compacting && now - started_ < kAgingInterval)) return;
  in_round_ = true;
  started_ = now;
  moved_at_start_ = moved();
  visited_ = 0;
}

bool Groomer::Step(Workplace& place) {
  if (!in_round_) return false;
  seconds_ = place.transaction.now() / 1000;
  compacts_ = memory_.fragmented();
  const IndexWalk::Progress progress = walk_.Step(place, *this);
  if (progress != IndexWalk::Progress::kEndedRound) return progress == IndexWalk::Progress::kStepped;
  in_round_ = false;
  ended_ = clock_.Steady();
  // Holes that are not the data's own cannot be helped, so rounds that move little grow rare.
  const bool helped = (moved() - moved_at_start_) * 32 > visited_;
  rest_ =
      helped ? ended_ - started_ : std::min<io::Duration>(2 * rest_ + 8 * (ended_ - started_), kLongestRest);
  return false;
}

bool Groomer::VisitKey(Slot& slot, uint64_t) {
  ++visited_;
  slot.set_mark(slot.mark().Aged(seconds_));
  if (!compacts_) return false;
  if (WorthMoving(slot.entry())) {
    slot.set_entry(static_cast<Entry*>(Move(slot.entry(), slot.entry()->allocation_size())));
    moved_.Add();
  }
  if (Entry& entry = *slot.entry(); entry.paged()) {
    PageRef page = entry.TakePage();
    moved_.Add(page.Defragment() ? 1 : 0);
    entry.PutPage(std::move(page));
  }
  return true;
}

void Groomer::VisitLeaf(PageRef& leaf) {
  ++visited_;
  moved_.Add(leaf.Defragment() ? 1 : 0);
}

}  // namespace cairn
