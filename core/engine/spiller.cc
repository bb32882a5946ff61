#include "core/engine/spiller.h"

namespace cairn {
namespace {

// A smaller value takes no more room than its address would.
constexpr size_t kMinSpilledBytes = 16;
constexpr uint64_t kMaxUnwrittenBytes = 4 << 20;
// Enough for the highest count of uses to run out.
constexpr unsigned kRoundsOfPatience = 6;

}  // namespace

bool Spiller::Step(Workplace& place, bool may_write) {
  if (exhausted_ || (may_write && storage_.pages().unwritten_bytes() > kMaxUnwrittenBytes)) return false;
  may_write_ = may_write;
  store_.NoteColdValue();
  const IndexWalk::Progress progress = walk_.Step(place, *this);
  saw_candidate_ |= progress == IndexWalk::Progress::kLockedOut;
  if (progress == IndexWalk::Progress::kEndedRound) {
    exhausted_ = !std::exchange(saw_candidate_, false);
    ++idle_rounds_;
  }
  return true;
}

bool Spiller::IsCandidate(Address address) {
  const bool is_candidate = may_write_ || address;
  saw_candidate_ |= is_candidate;
  return is_candidate;
}

Address Spiller::Place(const PageRef& page) {
  Address address = page.address();
  if (!address) {
    // Its other owner is most likely the log or a checkpoint, which is about to give it an address.
    if (page.shared() && idle_rounds_ < kRoundsOfPatience) return {};
    address = page.page()->OfferAddress(storage_.pages().Append(page.page()->bytes()));
  }
  idle_rounds_ = 0;
  spilled_.Add();
  return address;
}

bool Spiller::VisitKey(Slot& slot, uint64_t) {
  Entry* const entry = slot.entry();
  if (entry->form() == Entry::Form::kTree) return true;
  const unsigned uses = slot.mark().uses();
  if (uses > 0) slot.set_mark(slot.mark().WithUses(uses / 2));
  if (entry->cold() || entry->flat_bytes().size() < kMinSpilledBytes) return false;
  if (!IsCandidate(entry->paged() ? entry->address() : Address()) || uses > 0) return false;

  const uint64_t data_bytes = entry->data_bytes();
  PageRef page = entry->paged() ? entry->TakePage() : PageRef::Make(entry->inline_bytes());
  if (const Address address = Place(page)) {
    slot.set_entry(Entry::PutCold(entry, address, data_bytes));
  } else {
    entry->PutPage(std::move(page));
  }
  return false;
}

void Spiller::VisitLeaf(PageRef& leaf) {
  if (leaf.cold() || !IsCandidate(leaf.address()) || leaf.page()->Cool()) return;
  if (const Address address = Place(leaf)) leaf = PageRef(address);
}

}  // namespace cairn
