#include "core/pages/tree.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>

#include "core/pages/memory.h"
#include "fake_pager.h"
#include "owned_item.h"

namespace cairn {
namespace {

constexpr auto kIgnore = [](const Item&) {};

size_t CountLeaves(Tree& tree) {
  size_t leaves = 0;
  tree.VisitLeaves(0, [&](const LeafSummary&, PageRef&) { return ++leaves > 0; });
  return leaves;
}

std::string Field(size_t number) { return "field:" + std::to_string(100000000 + number).substr(1); }

class TreeTest : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(Allocated(), 0); }
  int64_t Allocated() const { return DataBytes() - start_; }

  void Load(Tree& tree, size_t count) {
    for (size_t i = 0; i < count; ++i) tree.Put({Field(i), "0123456789abcdef"}, pager_, kIgnore);
  }

  FakePager pager_;
  const int64_t start_ = DataBytes();
};

// The parameters are the order and the usual size of an item.
class TreeModelTest : public TreeTest, public testing::WithParamInterface<std::tuple<Order, int>> {
 protected:
  using Model = std::vector<std::shared_ptr<const OwnedItem>>;

  size_t Below(size_t limit) { return random_() % limit; }

  OwnedItem RandomItem() {
    const size_t padding =
        Below(100) == 0 ? 3000 + Below(Below(10) == 0 ? 70000 : 3000) : Below(2 * usual_bytes_);
    OwnedItem item;
    if (Below(4) == 0) item.deadline = static_cast<Deadline>(Below(1000));
    if (order_ != Order::kPosition) {
      // Shared prefixes of several lengths, and zero bytes that look like padding.
      item.key = std::string(std::array{0, 5, 20, 300}[Below(4)], 'p');
      for (size_t i = Below(14); i > 0; --i) item.key += "\0\0a\xff"[Below(4)];
    }
    if (order_ == Order::kValue) {
      item.value = std::string(7, '\0') + static_cast<char>(Below(2) * Below(256));
      item.key.append(padding, 'k');
    } else {
      item.value.assign(padding, static_cast<char>(Below(256)));
    }
    return item;
  }

  size_t ModelLowerBound(const SortKey& target) const {
    const auto before = [&](const auto& item) { return SortKeyOf(order_, item->view()) < target; };
    return std::partition_point(model_.begin(), model_.end(), before) - model_.begin();
  }

  void ChangeOneItem(bool growing) {
    OwnedItem item = RandomItem();
    size_t at = std::array{size_t{0}, model_.size(), Below(model_.size() + 1)}[Below(3)];
    bool exists = at < model_.size() && Below(growing ? 4 : 1) == 0;
    const bool erases = Below(growing ? 8 : 2) == 0;
    size_t seen = 0;
    const auto on_old = [&](const Item& old) {
      ++seen;
      EXPECT_TRUE(old == model_.at(at)->view());
    };
    if (order_ != Order::kPosition) {
      if (exists) item.key = model_[at]->key;
      if (exists && order_ == Order::kValue) item.value = model_[at]->value;
      const SortKey target = SortKeyOf(order_, item.view());
      at = ModelLowerBound(target);
      exists = at < model_.size() && SortKeyOf(order_, model_[at]->view()) == target;
      if (Below(2) == 0) {
        ASSERT_EQ(tree_->LowerBound(target, pager_), at);
        ASSERT_TRUE(tree_->Find(target, pager_) ==
                    (exists ? std::optional(model_[at]->view()) : std::nullopt));
        ASSERT_FALSE(tree_->LeafFor(target).cold());
      }
      ASSERT_EQ(erases ? tree_->Erase(target, pager_, on_old) : !tree_->Put(item.view(), pager_, on_old),
                exists);
    } else if (erases) {
      if (exists) on_old(tree_->At(at, pager_));
      tree_->EraseRange(at, exists ? 1 : 0, pager_);
    } else if (exists) {
      tree_->ReplaceAt(at, item.view(), pager_, on_old);
    } else {
      tree_->InsertAt(at, item.view(), pager_);
    }
    ASSERT_EQ(seen, exists ? 1U : 0U);
    if (exists) model_.erase(model_.begin() + at);
    if (!erases) model_.insert(model_.begin() + at, std::make_shared<OwnedItem>(std::move(item)));
  }

  void EraseSomeRange(size_t longest) {
    const size_t at = Below(model_.size() + 1);
    const size_t count = std::min(Below(longest), model_.size() - at);
    uint64_t bytes = 0;
    for (size_t i = at; i < at + count; ++i) bytes += model_[i]->view().bytes();
    ASSERT_EQ(tree_->EraseRange(at, count, pager_), bytes);
    model_.erase(model_.begin() + at, model_.begin() + at + count);
  }

  void Expire(Deadline now) {
    const size_t limit = Below(20);
    size_t seen = 0;
    const size_t erased = tree_->EraseExpired(now, limit, pager_, [&](const Item& old) {
      const auto first =
          std::find_if(model_.begin(), model_.end(), [&](const auto& it) { return it->deadline < now; });
      ASSERT_TRUE(first != model_.end() && (*first)->view() == old);
      model_.erase(first);
      ++seen;
    });
    ASSERT_EQ(erased, seen);
    ASSERT_TRUE(erased == limit || (erased < limit && tree_->earliest_deadline() >= now));
  }

  void Rebuild() {
    auto rebuilt = std::make_unique<Tree>(order_);
    const auto append_one = [&](const LeafSummary& summary, PageRef& page) {
      rebuilt->AppendLeaf(summary, page);
      return false;
    };
    for (size_t at = 0; at < tree_->size();) at = tree_->VisitLeaves(at, append_one);
    while (tree_->Dismantle(1 + Below(100))) {
    }
    tree_ = std::move(rebuilt);
  }

  void Verify(Tree& tree, const Model& model) {
    pager_.room = Below(2) == 0;
    const auto size = static_cast<ptrdiff_t>(model.size());
    Tree::Cursor forward = tree.Seek(0, size / 2, pager_);
    Tree::Cursor backward = tree.Seek(size - 1, -size, pager_);
    for (ptrdiff_t i = 0; i < size; ++i, forward.Next(), backward.Previous()) {
      ASSERT_TRUE(forward.valid() && forward.item() == model[i]->view());
      ASSERT_TRUE(backward.valid() && backward.item() == model[size - 1 - i]->view());
    }
    ASSERT_FALSE(forward.valid() || backward.valid());

    size_t at = 0;
    uint64_t all_bytes = 0;
    Deadline all_earliest = kNever;
    tree.VisitLeaves(0, [&](const LeafSummary& leaf, PageRef& page) {
      if (order_ != Order::kPosition) {
        EXPECT_TRUE(leaf.lower_bound <= SortKeyOf(order_, model.at(at)->view()));
        EXPECT_TRUE(at == 0 || leaf.lower_bound > SortKeyOf(order_, model[at - 1]->view()));
      }
      EXPECT_TRUE(leaf.count == 1 || page.cold() || page.page()->bytes().size() <= Tree::kLeafBytes);
      uint64_t bytes = 0;
      Deadline earliest = kNever;
      for (const size_t end = at + leaf.count; at < end; ++at) {
        bytes += model.at(at)->view().bytes();
        earliest = std::min(earliest, model[at]->deadline);
      }
      EXPECT_TRUE(leaf.count > 0 && leaf.bytes == bytes && leaf.earliest == earliest);
      all_bytes += bytes;
      all_earliest = std::min(all_earliest, earliest);
      return !HasFailure();
    });
    ASSERT_EQ(tree.bytes(), all_bytes);
    ASSERT_EQ(tree.earliest_deadline(), all_earliest);
  }

  void TearDown() override {
    tree_.reset();
    TreeTest::TearDown();
  }

  const Order order_ = std::get<0>(GetParam());
  const size_t usual_bytes_ = std::get<1>(GetParam());
  std::mt19937_64 random_{usual_bytes_ + static_cast<size_t>(order_)};
  std::unique_ptr<Tree> tree_ = std::make_unique<Tree>(order_);
  Model model_;
};

TEST_P(TreeModelTest, MatchesAVectorThroughEvictionAndRefusedReads) {
  for (int round = 0; round < 16; ++round) {
    SCOPED_TRACE(round);
    const bool growing = round < 10 || round == 15;
    Tree copy(*tree_);
    const Model copied = model_;
    pager_.refuse = [&] { return Below(4) == 0; };
    for (int step = 0; step < 1200; ++step) {
      const size_t reads = pager_.reads;
      try {
        if (Below(100) == 0) {
          EraseSomeRange(growing ? 10 : 300 * (round - 9));
          ASSERT_LE(pager_.reads, reads + 2);
        } else if (Below(200) == 0) {
          Expire(round * 20);
        } else {
          ChangeOneItem(growing);
          ASSERT_LE(pager_.reads, reads + 1);
        }
      } catch (const FakePager::NotYet&) {
        // The model has not changed either.
      }
      ASSERT_FALSE(HasFailure());
      ASSERT_EQ(tree_->size(), model_.size());
      if (Below(20) == 0) {
        tree_->VisitLeaves(Below(model_.size() + 1), [&](const LeafSummary&, PageRef& page) {
          pager_.Evict(page);
          return Below(8) != 0;
        });
      }
    }
    pager_.refuse = [] { return false; };
    if (round % 5 == 4) Rebuild();
    tree_->DefragmentNodes();
    ASSERT_NO_FATAL_FAILURE(Verify(*tree_, model_));
    ASSERT_NO_FATAL_FAILURE(Verify(copy, copied));
  }
}

INSTANTIATE_TEST_SUITE_P(EveryOrder, TreeModelTest,
                         testing::Combine(testing::Values(Order::kPosition, Order::kKey, Order::kHash,
                                                          Order::kValue),
                                          testing::Values(2, 100, 2000)));

TEST_F(TreeTest, GrowthAtEitherEndLeavesFullLeaves) {
  Tree list(Order::kPosition);
  for (size_t i = 0; i < 40000; ++i) list.InsertAt(i % 2 * list.size(), {"", "fourteen bytes"}, pager_);
  EXPECT_LE(CountLeaves(list), 40000 * 16 / 4050 + 2U);
  Tree sorted(Order::kKey);
  Load(sorted, 20000);
  EXPECT_LE(CountLeaves(sorted), 20000 * 34 / 4030 + 1U);
}

TEST_F(TreeTest, RandomInsertionsCostAFewBytesAnItem) {
  constexpr size_t kItems = 50000;
  for (const Order order : {Order::kKey, Order::kHash}) {
    Tree tree(order);
    std::mt19937 random(1);
    const std::string_view value = order == Order::kKey ? "0123456789abcdef" : "";
    while (tree.size() < kItems) tree.Put({Field(random() % 100000000), value}, pager_, kIgnore);
    EXPECT_LE(Allocated(), static_cast<int64_t>(kItems * (order == Order::kKey ? 40 : 21)));
  }
}

TEST_F(TreeTest, SparseLeavesMerge) {
  Tree tree(Order::kKey);
  Load(tree, 20000);
  const size_t full = CountLeaves(tree);
  for (size_t i = 0; i < 20000; ++i) {
    if (i % 50 != 0) tree.Erase({0, Field(i)}, pager_, kIgnore);
  }
  EXPECT_LT(CountLeaves(tree), full / 8);
}

TEST_F(TreeTest, SmallItemsBesideAnOversizedOneShareLeaves) {
  Tree list(Order::kPosition);
  list.InsertAt(0, {"", std::string(10000, 'x')}, pager_);
  for (size_t i = 0; i < 1000; ++i) list.InsertAt(i, {"", "small"}, pager_);
  EXPECT_LE(CountLeaves(list), 5U);
}

TEST_F(TreeTest, HugeKeysLeaveShortSeparators) {
  Tree tree(Order::kKey);
  for (size_t i = 0; i < 100; ++i) tree.Put({Field(i) + std::string(10000, 'k'), ""}, pager_, kIgnore);
  pager_.EvictAll(tree);
  EXPECT_LT(Allocated(), 10000);
}

TEST_F(TreeTest, AScanReadsAheadOnlyAsFarAsExpected) {
  Tree tree(Order::kKey);
  Load(tree, 20000);
  pager_.EvictAll(tree);
  pager_.room = false;
  const int64_t cold = Allocated();
  const size_t first_leaf = tree.VisitLeaves(0, [](const LeafSummary&, PageRef&) { return false; });
  Tree::Cursor cursor = tree.Seek(0, static_cast<ptrdiff_t>(first_leaf), pager_);
  for (size_t i = 0; i < first_leaf; ++i) cursor.Next();
  EXPECT_EQ(pager_.reads, 1U);
  EXPECT_EQ(pager_.last_wanted, 1U);
  tree.Seek(first_leaf, -2, pager_);
  EXPECT_EQ(pager_.last_wanted, 2U);
  tree.Seek(0, 20000, pager_);
  EXPECT_EQ(pager_.last_wanted, 32U);
  EXPECT_EQ(Allocated(), cold);
}

TEST_F(TreeTest, ErasingReadsOnlyTheLeavesThatItChanges) {
  Tree tree(Order::kKey);
  Load(tree, 20000);
  tree.Put({Field(7000), "", 5}, pager_, kIgnore);
  pager_.EvictAll(tree);
  EXPECT_EQ(tree.EraseExpired(5, 100, pager_, kIgnore), 0U);
  EXPECT_EQ(tree.EraseExpired(6, 100, pager_, kIgnore), 1U);
  EXPECT_EQ(pager_.reads, 1U);
  EXPECT_EQ(tree.EraseRange(1, tree.size() - 2, pager_), 19997U * 30);
  EXPECT_EQ(pager_.reads, 3U);
  EXPECT_EQ(tree.At(1, pager_).key, Field(19999));
}

}  // namespace
}  // namespace cairn
