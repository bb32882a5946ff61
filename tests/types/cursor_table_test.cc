#include "core/types/cursor_table.h"

#include <gtest/gtest.h>

#include <string>

namespace cairn {
namespace {

constexpr CursorTable::Owner kOwner{.keyspace = 1, .name_hash = 2};

TEST(CursorTableTest, AHandleWorksRepeatedlyAndOnlyForItsOwner) {
  CursorTable table(4, 100);
  const uint64_t handle = table.Add(kOwner, "place");
  EXPECT_LT(handle, uint64_t{1} << CursorTable::kHandleBits);
  EXPECT_EQ(table.Find({.keyspace = 17, .name_hash = 2}, handle), std::nullopt);
  EXPECT_EQ(table.Find({.keyspace = 1, .name_hash = 3}, handle), std::nullopt);
  EXPECT_EQ(table.Find(kOwner, handle), "place");
  EXPECT_EQ(table.Find(kOwner, handle), "place");
}

TEST(CursorTableTest, EitherBoundForgetsTheOldest) {
  CursorTable table(2, 100);
  const uint64_t first = table.Add(kOwner, "a");
  const uint64_t second = table.Add(kOwner, "b");
  table.Add(kOwner, "c");
  EXPECT_EQ(table.Find(kOwner, first), std::nullopt);
  EXPECT_EQ(table.Find(kOwner, second), "b");

  const uint64_t large = table.Add(kOwner, std::string(60, 'x'));
  const uint64_t larger = table.Add(kOwner, std::string(70, 'y'));
  EXPECT_EQ(table.Find(kOwner, large), std::nullopt);
  EXPECT_EQ(table.Find(kOwner, larger), std::string(70, 'y'));
}

TEST(CursorTableTest, AFastScanDoesNotPushOutASlowOne) {
  CursorTable table(2, 100);
  const uint64_t slow = table.Add(kOwner, "slow");
  for (int step = 0; step < 100; ++step) ASSERT_EQ(table.Find(kOwner, table.Add(kOwner, "fast")), "fast");
  EXPECT_EQ(table.Find(kOwner, slow), "slow");
}

}  // namespace
}  // namespace cairn
