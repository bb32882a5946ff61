#include "core/pages/packed_items.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "owned_item.h"

namespace cairn {
namespace {

void Edit(std::string& run, size_t position, size_t count, const Item* item) {
  const PackedEdit edit(run, position, count, item);
  // Exactly the promised room, so that a sanitizer sees any step outside it.
  std::vector<char> room(std::max(run.size(), edit.new_size()));
  std::copy(run.begin(), run.end(), room.begin());
  edit.Apply(room.data());
  run.assign(room.data(), edit.new_size());
}

std::string Build(const std::vector<Item>& items) {
  const PackedBuilder builder(items);
  std::string run(builder.size(), '\0');
  builder.Write(run.data());
  return run;
}

TEST(PackedItemsTest, LayoutIsTheDocumentedOne) {
  using namespace std::string_literals;
  EXPECT_EQ(Build({{"k", "vw"}, {"l", "", 5}}), "\x16\0\4\0\2kvw\3\5\0\0\0\0\0\0\0l\4\0\x08\0"s);
  EXPECT_EQ(Build({{"", "ab"}, {"", "c"}}), "\4\0\4\0abc\4\0\6\0"s);
  EXPECT_EQ(ItemHash(""), 0x2d06800538d394c2U);
}

TEST(PackedItemsTest, OverheadIsAFewBytesAnItem) {
  EXPECT_EQ(Build(std::vector<Item>(10, {"field1", "01234567890123456789"})).size(), 294U);
  EXPECT_EQ(Build(std::vector<Item>(100, {"", "value"})).size(), 4U + 100 * (5 + 2));
  EXPECT_EQ(Build(std::vector<Item>(100, {"key", ""})).size(), 4U + 100 * (3 + 3));
}

TEST(PackedItemsTest, OnlyALoneItemMayBeHuge) {
  const std::string key(100000, 'k');
  const std::string value(300000, 'v');
  const Item huge{key, value, kNever - 1};
  const Item small{"a", "b"};
  std::string run;
  Edit(run, 0, 0, &huge);
  EXPECT_TRUE(PackedItems(run)[0] == huge);
  EXPECT_EQ(PackedItems(run).Find(key), 0U);
  EXPECT_GT(PackedEdit(run, 1, 0, &small).new_size(), run.size());
  Edit(run, 0, 1, &small);
  EXPECT_EQ(run, Build({small}));
  EXPECT_GT(PackedEdit(run, 0, 0, &huge).new_size(), kMaxPackedBytes);
}

TEST(PackedItemsTest, RandomEditsMatchAVector) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::string run;
    std::vector<OwnedItem> model;
    bool marked = false;
    for (int step = 0; step < 250; ++step) {
      // A run starts out with one kind of item and meets the others late.
      const unsigned parts = random() % 100 == 0 ? random() % 8 : seed % 8;
      OwnedItem item;
      if (parts & 1) item.key = std::to_string(random() % 500) + std::string(random() % 4 / 3 * 70, 'k');
      if (parts & 2) item.value = std::string(random() % 40, static_cast<char>(step));
      if ((parts & 4) && random() % 2 == 0) item.deadline = random() % 100;
      const size_t position = random() % (model.size() + 1);
      const size_t count = std::min<size_t>(model.size() - position, random() % 4 == 0 ? random() % 5 : 0);
      const bool adds = random() % 5 != 0;
      const Item view = item.view();
      Edit(run, position, count, adds ? &view : nullptr);
      model.erase(model.begin() + position, model.begin() + position + count);
      if (adds) model.insert(model.begin() + position, item);
      marked = !model.empty() && (marked || step == 9);
      if (marked && step == 9) PackedItems::Mark(run.data());

      const PackedItems items(run);
      ASSERT_EQ(items.size(), model.size());
      ASSERT_EQ(run.empty(), model.empty());
      ASSERT_EQ(items.marked(), marked);
      size_t bytes = 0;
      Deadline earliest = kNever;
      for (size_t i = 0; i < model.size(); ++i) {
        ASSERT_TRUE(items[i] == model[i].view());
        bytes += model[i].view().bytes();
        earliest = std::min(earliest, model[i].deadline);
      }
      ASSERT_EQ(items.ItemBytes(0, items.size()), bytes);
      ASSERT_EQ(items.EarliestDeadline(), earliest);
      const std::string key = model.empty() || step % 2 == 0 ? item.key : model[random() % model.size()].key;
      const auto match =
          std::find_if(model.begin(), model.end(), [&](const auto& it) { return it.key == key; });
      ASSERT_EQ(items.Find(key).value_or(model.size()), static_cast<size_t>(match - model.begin()));
    }
  }
}

}  // namespace
}  // namespace cairn
