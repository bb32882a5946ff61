#include "core/pages/memory.h"

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <thread>
#include <vector>

#include "core/pages/page.h"

#ifdef CAIRN_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

namespace cairn {
namespace {

#ifdef CAIRN_JEMALLOC
TEST(MemoryTest, SizeClassesAreTheAllocators) {
  for (size_t size = 1; size < size_t{1} << 32; size += 1 + size / 5000) {
    ASSERT_EQ(AllocationSize(size), nallocx(size, 0)) << size;
  }
}

TEST(MemoryTest, DefragmentingGathersScatteredPages) {
  const std::string bytes(100, 'x');
  std::vector<PageRef> pages(20000);
  for (PageRef& page : pages) page = PageRef::Make(bytes);
  for (size_t i = 0; i < pages.size(); ++i) {
    if (i % 8 != 0) pages[i] = {};
  }
  std::erase_if(pages, [](const PageRef& page) { return !page; });
  const auto frames = [&] {
    std::set<uintptr_t> used;
    for (const PageRef& page : pages) used.insert(reinterpret_cast<uintptr_t>(page.page()) / 4096);
    return used.size();
  };
  const size_t before = frames();
  for (int pass = 0; pass < 3; ++pass) {
    for (PageRef& page : pages) page.Defragment();
  }
  EXPECT_LT(frames(), before / 3);
  for (const PageRef& page : pages) ASSERT_EQ(page.page()->bytes(), bytes);
}
#endif

TEST(MemoryTest, MultiplesOfACacheLineAreAligned) {
  for (size_t size = 64; size < 40000; size += 64) {
    void* block = Allocate(size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 64, 0U) << size;
    Free(block, size);
  }
}

TEST(MemoryTest, CountsOutliveTheirThreads) {
  const int64_t start = DataBytes();
  std::vector<void*> blocks(4);
  for (void*& block : blocks) {
    std::thread([&] {
      block = Allocate(100);
      EXPECT_EQ(ThreadDataBytes(), 112);
    }).join();
  }
  EXPECT_EQ(DataBytes() - start, 4 * 112);
  for (void* block : blocks) Free(block, 100);
  EXPECT_EQ(DataBytes(), start);
}

TEST(PageTest, EditingASharedPageLeavesTheOtherOwnersCopy) {
  PageRef page = PageRef::Make("stone");
  page.page()->set_address(Address(1, 0, 5));
  const PageRef other = page;
  page.Edit(6)[5] = 's';
  EXPECT_EQ(page.page()->bytes(), "stones");
  EXPECT_FALSE(page.address());
  EXPECT_EQ(other.page()->bytes(), "stone");
  EXPECT_TRUE(other.address());
}

}  // namespace
}  // namespace cairn
