// Reads the pages that one connection's commands need, through its worker's loop and all at once.
// The connection waits meanwhile, and the worker serves others.
#pragma once

#include <functional>
#include <memory>

#include "core/store/page_reader.h"
#include "io/loop.h"

namespace cairn {

class PageFetcher : public std::enable_shared_from_this<PageFetcher> {
 public:
  PageFetcher(persistence::Storage& storage, io::Loop& loop, std::function<void()> on_arrival)
      : storage_(storage), loop_(loop), on_arrival_(std::move(on_arrival)) {}
  PageFetcher(const PageFetcher&) = delete;
  ~PageFetcher() { Clear(); }

  // The memory that the pages of all fetchers take. It is free again once their commands have run.
  static int64_t HeldBytes();

  // With the lock of the key that holds the address. Does nothing once it is full.
  void Fetch(Address address);
  bool Has(Address address) const { return pages_.contains(address.bits()); }
  const FetchedPages& pages() const { return pages_; }
  bool waiting() const { return in_flight_ > 0; }

  // A command that keeps missing reads on the spot in the end, so that it is not run without end.
  bool may_miss() const { return misses_ < kMaxMisses && !full(); }
  bool has_missed() const { return misses_ > 0; }
  void NoteMiss() { ++misses_; }
  // A command has run. Pages that were fetched for the ones after it stay, unless they take too much room.
  void NoteProgress() {
    misses_ = 0;
    if (full()) Clear();
  }

 private:
  static constexpr unsigned kMaxMisses = 32;
  static constexpr size_t kMaxBytes = 8 << 20;

  bool full() const { return bytes_ >= kMaxBytes; }
  void Keep(Address address, absl::StatusOr<PageRef> page);
  void Clear();

  persistence::Storage& storage_;
  io::Loop& loop_;
  const std::function<void()> on_arrival_;
  FetchedPages pages_;
  size_t in_flight_ = 0;
  size_t bytes_ = 0;
  int64_t held_bytes_ = 0;
  unsigned misses_ = 0;
};

}  // namespace cairn
