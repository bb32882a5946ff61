#include "core/store/store.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>
#include <string>

#include "core/store/allowance.h"
#include "core/store/collection.h"
#include "core/store/key.h"

namespace cairn {
namespace {

class StoreTest : public testing::Test {
 protected:
  using Contents = std::map<std::string, std::string>;

  StoreTest() { transaction_.SetTime(1000); }

  void Set(const std::string& name, const std::string& value) {
    transaction_.Open(name).SetValue(Type::kString, value, kNever);
  }
  Collection Items(std::string_view name, Type type) { return {transaction_.Open(name), type}; }
  // Names in one partition, so that few of them make its table split.
  std::string NextCrowdedName() {
    for (;;) {
      std::string name = std::to_string(++names_tried_);
      if (PartitionOf(store_.Hash(name).hash) == 0) return name;
    }
  }
  Contents Dump() {
    Contents contents;
    for (ScanPosition at = 0; at != kScanEnd;) {
      at = transaction_.Scan(
          at, 7, [&](const Entry& entry) { EXPECT_TRUE(contents.emplace(entry.name(), "").second); });
    }
    for (auto& [name, text] : contents) {
      const Key key = transaction_.Open(name);
      if (key.deadline() != kNever) text += std::to_string(key.deadline());
      if (key.type() == Type::kString) {
        text += key.Bytes();
      } else {
        Collection(key, key.type()).ForEach([&text = text](const Item& item) {
          text.append(item.key).append("=").append(item.value);
        });
      }
    }
    return contents;
  }

  Store store_{/*workers=*/1, /*seed=*/7, /*now=*/0};
  Transaction transaction_{store_, 0, nullptr, /*shared=*/false};
  uint64_t names_tried_ = 0;
};

TEST_F(StoreTest, AReservedIndexKeepsItsKeysAndTakesMoreWithoutGrowing) {
  Contents model;
  Set("early", model["early"] = "1");
  Keyspace& keyspace = *transaction_.space().keyspace(0);
  keyspace.Reserve(Table::MaxCapacity() * kPartitions);
  const uint64_t hash = store_.Hash(NextCrowdedName()).hash;
  const Table reserved = keyspace.TableFor(hash);
  EXPECT_EQ(reserved.depth(), 1);
  for (size_t i = 0; i < Table::MaxCapacity() * 9 / 10; ++i) {
    const std::string name = NextCrowdedName();
    Set(name, model[name] = name);
  }
  EXPECT_EQ(keyspace.TableFor(hash).bits(), reserved.bits());
  EXPECT_TRUE(Dump() == model);
}

TEST_F(StoreTest, TheIndexMatchesAModelAsItGrowsSplitsAndShrinks) {
  std::vector<std::string> names(Table::MaxCapacity() * 5 / 2);
  for (std::string& name : names) name = NextCrowdedName();
  std::mt19937 random(1);
  Contents model;
  for (const unsigned percent_sets : {95, 50, 2}) {
    for (size_t step = 0; step < 3 * names.size(); ++step) {
      const std::string& name = names[random() % names.size()];
      if (random() % 100 < percent_sets) {
        Set(name, model[name] = std::string(random() % 600, static_cast<char>(step)));
      } else {
        ASSERT_EQ(transaction_.Open(name).Delete(), model.erase(name) == 1);
      }
      ASSERT_TRUE(transaction_.Commit().ok());
    }
    ASSERT_TRUE(Dump() == model);
    EXPECT_EQ(store_.usage().keys, model.size());
  }
}

TEST_F(StoreTest, AScanSeesEachLastingKeyOnceWhileTablesGrowAndSplit) {
  std::set<std::string> unseen;
  while (unseen.size() < 2000) Set(*unseen.insert(NextCrowdedName()).first, "lasting");
  for (ScanPosition at = 0; PartitionAt(at) == 0;) {
    at = transaction_.Scan(at, 10, [&](const Entry& entry) {
      EXPECT_TRUE(entry.inline_bytes() != "lasting" || unseen.erase(std::string(entry.name())) == 1);
    });
    for (int added = 0; added < 100 && store_.usage().keys < 8000; ++added) Set(NextCrowdedName(), "new");
  }
  EXPECT_GT(store_.usage().keys, Table::MaxCapacity());
  EXPECT_EQ(unseen.size(), 0U);
}

TEST_F(StoreTest, ATransactionOverItsQuotaIsUndoneWhole) {
  const auto number = [](int value) { return fmt::format("{:08}", value); };
  Set("small", "1");
  Set("paged", std::string(2000, 'p'));
  Items("flat", Type::kHash).Put({"field", "value"});
  for (int i = 0; i < 2000; ++i) {
    Items("list", Type::kList).InsertAt(i, number(i));
    Items("ranked", Type::kSortedSet).Put({number(i), number(i)});
  }
  ASSERT_TRUE(transaction_.Commit().ok());
  const Contents before = Dump();
  const Usage usage = store_.usage();
  store_.SetLimits(transaction_.space(), {.max_bytes = usage.bytes + 10});

  transaction_.undo().Enable();
  Set("small", "22");
  transaction_.Open("paged").Patch(100, 10, "patch");
  transaction_.Open("paged").SetDeadline(5000);
  for (int i = 0; i < 1000; ++i) Items("flat", Type::kHash).Put({number(i), "grown into a tree"});
  Items("list", Type::kList).EraseRange(100, 1500);
  Items("list", Type::kList).ReplaceAt(3, "other");
  Items("ranked", Type::kSortedSet).EraseRange(5, 1000);
  Items("ranked", Type::kSortedSet).Put({number(1), number(7777)});
  Key target = transaction_.Open("small");
  transaction_.Open("list").MoveTo(target);
  transaction_.Swap(0, 1);
  transaction_.Clear(1);
  Set("huge", std::string(usage.bytes + 11, 'x'));

  EXPECT_FALSE(transaction_.Commit().ok());
  EXPECT_TRUE(Dump() == before);
  EXPECT_EQ(store_.usage().bytes, usage.bytes);
  transaction_.undo().Enable();
  Set("fits", "123456");
  EXPECT_TRUE(transaction_.Commit().ok());
}

TEST(ReclaimerTest, FreesNothingThatALockFreePrefetchMayStillRead) {
  Reclaimer reclaimer(2);
  bool freed = false;
  std::optional<Reclaimer::Guard> earlier(std::in_place, reclaimer, 0);
  reclaimer.Retire([&] { freed = true; });
  const Reclaimer::Guard later(reclaimer, 1);
  reclaimer.Collect();
  EXPECT_FALSE(freed);
  earlier.reset();
  reclaimer.Collect();
  EXPECT_TRUE(freed);
}

TEST(AllowanceTest, RefusesOnlyWhatTheWholeRemainderCannotCover) {
  std::mt19937 random(1);
  int64_t remaining = -50;
  Allowance allowance(4, remaining);
  for (int step = 0; step < 20'000; ++step) {
    const auto amount = static_cast<int64_t>(1 + random() % 100);
    if (random() % 5 < 2) {
      allowance.Give(random() % 4, amount);
      remaining += amount;
    } else {
      ASSERT_EQ(allowance.Take(random() % 4, amount), amount <= remaining);
      if (amount <= remaining) remaining -= amount;
    }
  }
}

TEST(RateLimitTest, GivesTheBurstAndThenTheRateAcrossWorkers) {
  RateLimit limit(2, /*per_second=*/100, /*burst=*/10);
  for (int token = 0; token < 10; ++token) EXPECT_EQ(limit.Take(token % 2, 1, 1000), 0);
  EXPECT_EQ(limit.Take(0, 1, 1000), 10);
  EXPECT_EQ(limit.Take(1, 1, 1010), 0);
  EXPECT_EQ(limit.Take(0, 1, 1014), 6);
}

}  // namespace
}  // namespace cairn
