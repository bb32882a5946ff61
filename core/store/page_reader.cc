#include "core/store/page_reader.h"

#include "io/try.h"

namespace cairn {
namespace {

PageRef OrThrow(const absl::StatusOr<PageRef>& page) {
  if (!page.ok()) throw PageDamage{page.status()};
  return *page;
}

}  // namespace

absl::StatusOr<PageRef> DecodePage(const persistence::BlobRead& read, const absl::StatusOr<size_t>& length,
                                   Address address) {
  TRY(length.status());
  PageRef page = PageRef::Make(*length);
  TRY(read.CopyTo(page.page()->data()));
  page.page()->set_address(address);
  return page;
}

absl::StatusOr<PageRef> ReadPage(const persistence::Storage& storage, Address address) {
  persistence::BlobRead read = storage.StartRead(address);
  return DecodePage(read, read.ReadAndFinish(), address);
}

PageRef PageReader::Read(std::span<const Address> wanted) {
  if (fetched_ != nullptr) {
    if (const auto found = fetched_->find(wanted[0].bits()); found != fetched_->end())
      return OrThrow(found->second.page);
  }
  if (may_miss_ && !journal_.changed()) throw PageMiss{{wanted.begin(), wanted.end()}};
  ++reads_on_the_spot_;
  return OrThrow(ReadPage(*storage_, wanted[0]));
}

}  // namespace cairn
