#include "core/pages/page.h"

#include <glog/logging.h>

#include <new>

#include "core/pages/memory.h"
#include "io/bytes.h"

namespace cairn {

PageRef PageRef::Make(size_t size) {
  const size_t allocated = AllocationSize(sizeof(Page) + size);
  CHECK_LE(allocated, UINT32_MAX);
  return Adopt(reinterpret_cast<uint64_t>(new (Allocate(allocated)) Page(size, allocated - sizeof(Page))));
}

PageRef PageRef::Make(std::string_view bytes) {
  PageRef ref = Make(bytes.size());
  io::Copy(ref.page()->data(), bytes);
  return ref;
}

void PageRef::Disown(Page* page) {
  // Nobody can copy the only reference, so its owner needs no locked instruction.
  if (page->owners_.load(std::memory_order_acquire) == 1 ||
      page->owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    Free(page, sizeof(Page) + page->capacity_);
  }
}

// Size classes grow geometrically, so an exact fit already amortises growth.
namespace {
std::atomic<uint64_t> dirtied_bytes = 0;
}  // namespace

uint64_t PageRef::DirtiedBytes() { return dirtied_bytes.load(std::memory_order_relaxed); }

void PageRef::ForgetAddress() {
  dirtied_bytes.fetch_add(page()->size_, std::memory_order_relaxed);
  page()->set_address({});
}

char* PageRef::Reallocate(size_t size) {
  if (page()->address() || shared()) dirtied_bytes.fetch_add(size, std::memory_order_relaxed);
  PageRef fresh = Make(size);
  io::Copy(fresh.page()->data(), page()->bytes().substr(0, size));
  fresh.page()->touched_.store(page()->touched_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  *this = std::move(fresh);
  return page()->data();
}

bool PageRef::Defragment() {
  if (!resident() || page()->owners_.load(std::memory_order_acquire) != 1 || !WorthMoving(page()))
    return false;
  bits_ = reinterpret_cast<uint64_t>(Move(page(), sizeof(Page) + page()->capacity_));
  return true;
}

}  // namespace cairn
