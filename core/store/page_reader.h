// How one worker's transactions get pages that are on disk.
//
// A command that has changed nothing yet is abandoned with PageMiss, and runs again once its
// connection has fetched the pages. Any other reads on the spot: slower, never wrong.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/pages/page.h"
#include "core/store/journal.h"
#include "core/store/store.h"
#include "persistence/storage.h"

namespace cairn {

struct PageMiss {
  std::vector<Address> wanted;
};

// A page could not be read. The change that needed it has not begun.
struct PageDamage {
  absl::Status status;
};

struct FetchedPage {
  persistence::SegmentPtr pin;  // Keeps the address from being used again.
  absl::StatusOr<PageRef> page;
};
// By the bits of their addresses.
using FetchedPages = absl::flat_hash_map<uint64_t, FetchedPage>;

// The page in a read for which Finish() gave `length`.
absl::StatusOr<PageRef> DecodePage(const persistence::BlobRead& read, const absl::StatusOr<size_t>& length,
                                   Address address);

// Reads it on this thread, and blocks.
absl::StatusOr<PageRef> ReadPage(const persistence::Storage& storage, Address address);

class PageReader final : public Pager {
 public:
  PageReader(const Store& store, const Journal& journal, persistence::Storage* storage)
      : store_(store), journal_(journal), storage_(storage) {}

  void set_fetched(const FetchedPages* fetched) { fetched_ = fetched; }
  bool may_miss() const { return may_miss_; }
  void set_may_miss(bool may_miss) { may_miss_ = may_miss; }
  uint64_t reads_on_the_spot() const { return reads_on_the_spot_.load(std::memory_order_relaxed); }

  PageRef Read(std::span<const Address> wanted) override;
  bool HasRoom() const override { return !store_.memory_is_short(); }

 private:
  const Store& store_;
  const Journal& journal_;
  persistence::Storage* const storage_;
  const FetchedPages* fetched_ = nullptr;
  bool may_miss_ = false;
  std::atomic<uint64_t> reads_on_the_spot_ = 0;
};

}  // namespace cairn
