#include "core/engine/page_round.h"

namespace cairn {

bool PageRound::StepRound(Workplace& place) {
  if (arrived_ && arrived_->waiting()) return false;
  loop_ = place.loop;
  const IndexWalk::Progress progress = walk_.Step(place, *this);
  if (progress == IndexWalk::Progress::kEndedRound) {
    arrived_.reset();
    handled_.clear();
    EndRound();
  }
  return progress != IndexWalk::Progress::kLockedOut;
}

bool PageRound::VisitKey(Slot& slot, uint64_t) {
  Entry* const entry = slot.entry();
  if (entry->form() == Entry::Form::kInline) VisitInline(slot);
  if (slot.entry() != entry || !entry->paged()) return true;
  const uint64_t data_bytes = entry->cold() ? entry->data_bytes() : 0;
  PageRef page = entry->TakePage();
  VisitLeaf(page);
  page.cold() ? slot.set_entry(Entry::PutCold(entry, page.address(), data_bytes))
              : entry->PutPage(std::move(page));
  return false;
}

void PageRound::VisitLeaf(PageRef& page) {
  const Address address = page.address();
  const Want want = address ? WantOf(address, page.cold()) : Want::kNothing;
  if (want == Want::kNothing || handled_.contains(address.bits())) return;
  if (want == Want::kBytes && page.resident()) return Handle(page, page);

  if (arrived_ && arrived_->Has(address)) {
    Handle(page, arrived_->pages().at(address.bits()).page);
    // Another key may share the address, so it counts as handled only once the step ends.
    handled_now_.push_back(address.bits());
    if (page.address()) handled_now_.push_back(page.address().bits());
    return;
  }
  if (!fetcher_) fetcher_ = std::make_shared<PageFetcher>(storage_, *loop_, wake_);
  fetcher_->Fetch(address);
}

bool PageRound::EndStep(Transaction&, const LiveKeyspace&) {
  handled_.insert(handled_now_.begin(), handled_now_.end());
  handled_now_.clear();
  arrived_ = std::move(fetcher_);
  if (arrived_) return false;
  handled_.clear();
  return true;
}

}  // namespace cairn
