#include "core/store/journal.h"

#include "persistence/blob.h"

namespace cairn {

void Journal::Track(const PageRef& page) {
  if (lane_ == nullptr) return;
  const uint64_t size = persistence::PlainBlobSize(page.page()->bytes().size());
  staged_.tracked.push_back(
      {.offset = staged_.bytes.size() - size, .size = size, .owner = PageRef(page).Release()});
}

void Journal::Discard() {
  for (const persistence::TrackedValue& value : staged_.tracked) PageRef::Adopt(value.owner);
  staged_.tracked.clear();
  staged_.bytes.Clear(persistence::Lane::kKeptBytes);
  for (; written_count_ > 0; --written_count_) written_[written_count_ - 1]->written = false;
  ForceVersion(0);
}

}  // namespace cairn
