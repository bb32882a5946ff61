// A page is a run of bytes that is written, evicted and read back as one: a large string, a small
// collection or a leaf of a tree.
//
// Invariant: a page with several owners never changes, so a checkpoint or a reply may read it with
// no lock. A page with an address equals the blob at that address. One thread uses a PageRef at a
// time; different PageRefs to one page may be on different threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "persistence/address.h"

namespace cairn {

using persistence::Address;

class Page {
 public:
  char* data() { return reinterpret_cast<char*>(this + 1); }
  std::string_view bytes() const { return {reinterpret_cast<const char*>(this + 1), size_}; }

  // Null while the page exists only in memory.
  Address address() const { return Address::FromBits(address_.load(std::memory_order_acquire)); }
  void set_address(Address address) { address_.store(address.bits(), std::memory_order_release); }

  // Sets the address unless there is one, and returns the one that stands. Whoever has written a
  // shared page calls this, so that a checkpoint and the live data agree on where it is.
  Address OfferAddress(Address offered) {
    uint64_t standing = 0;
    return address_.compare_exchange_strong(standing, offered.bits()) ? offered : Address::FromBits(standing);
  }

  // Use since the eviction hand last passed. Cool() returns whether there was any.
  void Touch() {
    if (!touched_.load(std::memory_order_relaxed)) touched_.store(true, std::memory_order_relaxed);
  }
  bool Cool() { return touched_.exchange(false, std::memory_order_relaxed); }

 private:
  friend class PageRef;
  Page(size_t size, size_t capacity) : size_(size), capacity_(capacity) {}

  std::atomic<uint32_t> owners_ = 1;
  uint32_t size_;
  uint32_t capacity_;
  std::atomic<bool> touched_ = false;
  std::atomic<uint64_t> address_ = 0;
};

// Owns a page in memory, or names one that is only on disk, or is null. Copies share the page.
class PageRef {
 public:
  PageRef() = default;
  explicit PageRef(Address address) : bits_(address.bits() << 1 | 1) {}
  PageRef(const PageRef& other) : bits_(other.bits_) {
    if (resident()) page()->owners_.fetch_add(1, std::memory_order_relaxed);
  }
  PageRef(PageRef&& other) noexcept : bits_(other.Release()) {}
  PageRef& operator=(PageRef other) noexcept {
    std::swap(bits_, other.bits_);
    return *this;
  }
  ~PageRef() {
    if (resident()) Disown(page());
  }

  // A page of `size` uninitialised bytes.
  static PageRef Make(size_t size);
  static PageRef Make(std::string_view bytes);

  // For owners that keep the reference in packed bytes.
  static PageRef Adopt(uint64_t bits) {
    PageRef ref;
    ref.bits_ = bits;
    return ref;
  }
  uint64_t Release() { return std::exchange(bits_, 0); }

  explicit operator bool() const { return bits_ != 0; }
  bool cold() const { return (bits_ & 1) != 0; }
  bool resident() const { return bits_ != 0 && !cold(); }
  Page* page() const { return reinterpret_cast<Page*>(bits_); }
  Address address() const { return cold() ? Address::FromBits(bits_ >> 1) : page()->address(); }

  // Readies a resident page for a change: makes it this reference's alone, forgets its address and
  // sets its size, keeping the bytes that both sizes cover. Growth costs amortised constant time a
  // byte, and a page that has shrunk far gives memory back.
  char* Edit(size_t size) {
    Page* current = page();
    if (size > current->capacity_ || size < current->capacity_ / 2 ||
        current->owners_.load(std::memory_order_acquire) != 1) {
      return Reallocate(size);
    }
    if (current->address()) [[unlikely]]
      ForgetAddress();
    current->size_ = size;
    return current->data();
  }

  bool shared() const { return page()->owners_.load(std::memory_order_acquire) != 1; }
  // The bytes, so far, of pages that were on disk and then changed, and so must be written again.
  static uint64_t DirtiedBytes();

  // Moves a page that nobody shares out of a sparse slab. Returns whether it did.
  bool Defragment();

 private:
  static void Disown(Page* page);
  char* Reallocate(size_t size);
  void ForgetAddress();

  uint64_t bits_ = 0;
};

// Reads pages back from disk.
//
// Read() may throw, to abandon a command until the page has arrived or because it is damaged. So
// whoever calls it reads every page that a change needs before changing anything.
class Pager {
 public:
  // Returns the page at wanted[0], resident. The rest are likely to be asked for next.
  virtual PageRef Read(std::span<const Address> wanted) = 0;
  // False when memory is short, so that a scan lets go of each page that it has read.
  virtual bool HasRoom() const = 0;

 protected:
  ~Pager() = default;
};

}  // namespace cairn
