#include "core/engine/page_fetcher.h"

#include <atomic>
#include <utility>

#include "core/pages/memory.h"

namespace cairn {
namespace {

std::atomic<int64_t> all_held_bytes = 0;

}  // namespace

int64_t PageFetcher::HeldBytes() { return all_held_bytes.load(std::memory_order_relaxed); }

void PageFetcher::Keep(Address address, absl::StatusOr<PageRef> page) {
  const auto bytes =
      static_cast<int64_t>(page.ok() ? AllocationSize(sizeof(Page) + page->page()->bytes().size()) : 0);
  held_bytes_ += bytes;
  all_held_bytes.fetch_add(bytes, std::memory_order_relaxed);
  pages_[address.bits()].page = std::move(page);
}

void PageFetcher::Clear() {
  pages_.clear();
  bytes_ = 0;
  all_held_bytes.fetch_sub(std::exchange(held_bytes_, 0), std::memory_order_relaxed);
}

void PageFetcher::Fetch(Address address) {
  if (full() || Has(address)) return;
  bytes_ += std::max(address.size(), persistence::kBlockSize);
  auto read = std::make_shared<persistence::BlobRead>(storage_.StartRead(address));
  FetchedPage& fetched = pages_[address.bits()];
  fetched.pin = read->segment();
  if (!read->needs_io()) return Keep(address, DecodePage(*read, read->Finish(0), address));
  ++in_flight_;
  loop_.Read(read->file(), read->offset(), read->buffer(),
             [self = shared_from_this(), read, address](const absl::StatusOr<size_t>& size) {
               self->Keep(address, DecodePage(*read, size.ok() ? read->Finish(*size) : size, address));
               if (--self->in_flight_ == 0) self->on_arrival_();
             });
}

}  // namespace cairn
