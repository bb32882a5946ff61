#include "core/engine/page_fetcher.h"

namespace cairn {

void PageFetcher::Fetch(Address address) {
  if (full() || Has(address)) return;
  bytes_ += std::max(address.size(), persistence::kBlockSize);
  auto read = std::make_shared<persistence::BlobRead>(storage_.StartRead(address));
  FetchedPage& fetched = pages_[address.bits()];
  fetched.pin = read->segment();
  if (!read->needs_io()) {
    fetched.page = DecodePage(*read, read->Finish(0), address);
    return;
  }
  ++in_flight_;
  loop_.Read(read->file(), read->offset(), read->buffer(),
             [self = shared_from_this(), read, address](const absl::StatusOr<size_t>& size) {
               self->pages_[address.bits()].page =
                   DecodePage(*read, size.ok() ? read->Finish(*size) : size, address);
               if (--self->in_flight_ == 0) self->on_arrival_();
             });
}

}  // namespace cairn
