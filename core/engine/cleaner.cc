#include "core/engine/cleaner.h"

#include <glog/logging.h>

#include <algorithm>

namespace cairn {
namespace {

using persistence::SegmentKind;
using persistence::SegmentPtr;

constexpr uint64_t kMaxUnwrittenBytes = 4 << 20;
// Smaller values would save a checkpoint little more than their addresses cost.
constexpr size_t kMinOutlinedBytes = 48;

double ShareAlive(const SegmentPtr& segment) {
  return static_cast<double>(segment->live_bytes) /
         static_cast<double>(segment->blocks * persistence::kBlockPayload);
}

}  // namespace

void Cleaner::Plan() {
  std::vector<SegmentPtr> segments = storage_.segments().All();
  std::erase_if(segments, [](const SegmentPtr& segment) {
    return !segment->settled || segment->name.kind == SegmentKind::kIndex;
  });
  std::sort(segments.begin(), segments.end(),
            [](const auto& a, const auto& b) { return ShareAlive(a) < ShareAlive(b); });
  int64_t live = 0;
  int64_t dead = 0;
  for (const SegmentPtr& segment : segments) {
    live += static_cast<int64_t>(segment->live_bytes);
    dead += static_cast<int64_t>(segment->file_size() -
                                 std::min<uint64_t>(segment->live_bytes, segment->file_size()));
  }
  // Waiting lets more die first, so a busy server with room tolerates the most.
  const auto segment_bytes = static_cast<int64_t>(storage_.segments().segment_bytes());
  const int64_t tolerated = disk_.is_tight() ? live / 16 : disk_.is_idle() ? live / 4 : live * 3 / 4;
  const double fullest = disk_.is_tight() ? 0.9 : 0.75;

  int64_t room = disk_.room_for_cleaning();
  int64_t gain = 0;
  victims_.clear();
  for (const SegmentPtr& segment : dead > tolerated ? segments : std::vector<SegmentPtr>()) {
    const auto alive = static_cast<int64_t>(segment->live_bytes);
    if (dead - gain <= tolerated / 2 || ShareAlive(segment) > fullest || alive > room) break;
    victims_.insert(segment->id);
    room -= alive;
    gain += static_cast<int64_t>(segment->file_size()) - alive;
  }
  if (gain < (disk_.is_tight() ? segment_bytes : 2 * segment_bytes)) victims_.clear();
  outlines_ = disk_.index_is_too_large();
  in_round_ = !victims_.empty() || outlines_;
}

bool Cleaner::Step(Workplace& place) {
  if (!in_round_) {
    const Basis basis{checkpointer_.completed(), disk_.is_tight(), disk_.is_idle(),
                      disk_.index_is_too_large()};
    if (planned_ == basis || basis.checkpoints < awaited_checkpoint_) return false;
    planned_ = basis;
    Plan();
    disk_.NotePlan(basis.checkpoints, /*cleans=*/!victims_.empty());
  }
  return in_round_ && storage_.pages().unwritten_bytes() <= kMaxUnwrittenBytes && StepRound(place);
}

PageRound::Want Cleaner::WantOf(Address address, bool) {
  return victims_.contains(address.segment()) ? Want::kBytes : Want::kNothing;
}

void Cleaner::Handle(PageRef& held, const absl::StatusOr<PageRef>& read) {
  if (!read.ok()) {
    LOG_EVERY_N(ERROR, 1000) << "Cannot move a value: " << read.status().message();
    return;
  }
  const Address moved = storage_.pages().Append(read->page()->bytes());
  held.cold() ? void(held = PageRef(moved)) : held.page()->set_address(moved);
  moved_bytes_.Add(moved.size());
  changed_any_ = true;
}

// As a page of its own, the value is written once rather than with every checkpoint.
void Cleaner::VisitInline(Slot& slot) {
  if (outlines_ && slot.entry()->inline_bytes().size() >= kMinOutlinedBytes)
    slot.set_entry(Entry::Outline(slot.entry()));
}

void Cleaner::EndRound() {
  in_round_ = false;
  if (std::exchange(changed_any_, false)) awaited_checkpoint_ = checkpointer_.Request();
  disk_.NotePlan(planned_->checkpoints, /*cleans=*/false);
}

}  // namespace cairn
