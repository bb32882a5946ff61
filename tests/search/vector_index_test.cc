#include "core/search/vectors/vector_index.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "reference.h"

namespace cairn::search {
namespace {

using test::RandomVector;
using test::Vector;

Vector Unit(Vector vector) {
  Normalize(vector);
  return vector;
}

TEST(KernelTest, EveryInstructionSetOfThisMachineGivesThePlainDistances) {
  std::mt19937 random(1);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const size_t dimension : {1, 7, 60, 61, 200}) {
      for (const Coding coding : {Coding::kFloat, Coding::kInt8}) {
        Rows rows(coding, dimension);
        std::vector<Vector> vectors;
        std::vector<Node> nodes;
        for (std::string bytes; nodes.size() < 11; nodes.push_back(nodes.size())) {
          rows.Append(rows.Encode(vectors.emplace_back(Unit(RandomVector(random, dimension))), bytes));
        }
        Probe probe;
        rows.Aim(rows[3], probe);
        for (const Neighbor& measured : rows.Measure(probe, nodes)) {
          EXPECT_NEAR(measured.distance, 1 - test::Cosine(vectors[3], vectors[measured.node]),
                      coding == Coding::kFloat ? 1e-5 : 1e-2)
              << SimdName() << " " << dimension;
        }
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

class VectorIndexTest : public testing::Test {
 protected:
  void Make(const VectorIndex::Shape& shape) { index_.emplace(shape); }
  void Put(size_t number, size_t effort = 24) {
    const std::string name = std::to_string(number);
    index_->Put(name, vectors_[name] = Unit(RandomVector(random_, index_->shape().dimension)), effort);
  }
  void Erase(size_t number) {
    index_->Erase(std::to_string(number));
    vectors_.erase(std::to_string(number));
  }

  // Of the true ten nearest, among the `count` that are found.
  double Recall(size_t count = 10) {
    constexpr int kQueries = 30;
    int hits = 0;
    for (int query = 0; query < kQueries; ++query) {
      const Vector vector = Unit(RandomVector(random_, index_->shape().dimension));
      const std::vector<std::string> truth = test::Best(test::Cosines(vectors_, vector), 10);
      for (const Neighbor& found : index_->Search(index_->QueryOf(vector), {count, 32}, std::nullopt)) {
        hits += static_cast<int>(std::count(truth.begin(), truth.end(), index_->NameOf(found.node)));
      }
    }
    return hits / (10.0 * kQueries);
  }

  void CheckLinks() {
    const Graph& graph = index_->graph();
    ASSERT_EQ(graph.size(), vectors_.size());
    for (Node node = 0; node < graph.size(); ++node) {
      ASSERT_EQ(index_->Find(index_->NameOf(node)), node);
      for (size_t level = 0; level <= graph.LevelOf(node); ++level) {
        std::set<Node> seen = {node};
        for (const Node link : graph.Links(node, level)) {
          ASSERT_TRUE(link < graph.size() && graph.LevelOf(link) >= level && seen.insert(link).second);
        }
      }
    }
  }

  std::mt19937 random_{7};
  std::optional<VectorIndex> index_;
  std::map<std::string, Vector> vectors_;
};

TEST_F(VectorIndexTest, RecallHoldsAfterEveryVectorHasBeenReplacedSeveralTimes) {
  Make({.coding = Coding::kFloat, .dimension = 10, .degree = 8});
  for (int round = 0; round < 4; ++round) {
    for (size_t number = 0; number < 600; ++number) Put(number);
    CheckLinks();
    EXPECT_GE(Recall(), 0.97) << "round " << round;
  }
}

TEST_F(VectorIndexTest, ErasingMostVectorsKeepsRecallAndFreesTheirMemory) {
  const int64_t before = ThreadDataBytes();
  Make({.coding = Coding::kInt8, .dimension = 12, .degree = 8, .keeps_floats = true});
  for (size_t number = 0; number < 1200; ++number) Put(number);
  const int64_t full = ThreadDataBytes() - before;
  for (size_t number = 0; number < 1200; ++number) {
    if (number % 4 != 0) Erase(number);
  }
  CheckLinks();
  EXPECT_GE(Recall(), 0.97);
  for (size_t number = 4; number < 1200; number += 4) Erase(number);
  CheckLinks();
  EXPECT_LT(ThreadDataBytes() - before, full / 10);
  index_.reset();
  EXPECT_EQ(ThreadDataBytes(), before);
}

TEST_F(VectorIndexTest, ProductCodesTakeOverOnceTrainedAndProposeTheTrueNearest) {
  Make({.coding = Coding::kProduct, .dimension = 10, .degree = 6});
  for (size_t number = 0; number < VectorIndex::kTrainingRows + 100; ++number) Put(number, 12);
  EXPECT_EQ(index_->rows().coding(), Coding::kProduct);
  EXPECT_GE(Recall(32), 0.9);
}

TEST_F(VectorIndexTest, ARareTestStillGivesAllThatAreWantedAndIsAskedOnceANode) {
  Make({.coding = Coding::kFloat, .dimension = 4, .degree = 4});
  for (size_t number = 0; number < 1500; ++number) Put(number, 8);
  for (const int one_in : {3, 300}) {
    const Vector query = Unit(RandomVector(random_, 4));
    test::Scores scores = test::Cosines(vectors_, query);
    std::erase_if(scores, [&](const auto& scored) { return std::stoi(scored.first) % one_in != 0; });
    std::set<Node> asked;
    const auto passes = [&](Node node) {
      EXPECT_TRUE(asked.insert(node).second);
      return scores.contains(std::string(index_->NameOf(node)));
    };
    std::vector<std::string> found;
    for (const Neighbor& near : index_->Search(index_->QueryOf(query), {5, 16}, passes)) {
      found.emplace_back(index_->NameOf(near.node));
    }
    EXPECT_EQ(found, test::Best(scores, 5));
  }
}

TEST_F(VectorIndexTest, ManyCopiesOfOneVectorDoNotHideTheOthers) {
  Make({.coding = Coding::kFloat, .dimension = 6, .degree = 8});
  const Vector copied = Unit(RandomVector(random_, 6));
  for (size_t number = 0; number < 400; ++number) {
    Put(number);
    index_->Put("copy" + std::to_string(number), copied, 24);
  }
  size_t found = 0;
  for (const auto& [name, vector] : vectors_) {
    found += index_->NameOf(index_->Search(index_->QueryOf(vector), {1, 32}, std::nullopt).at(0).node) == name
                 ? 1
                 : 0;
  }
  EXPECT_GE(found, 390);
  EXPECT_LT(index_->Search(index_->QueryOf(copied), {20, 32}, std::nullopt).at(19).distance, 1e-6);
}

}  // namespace
}  // namespace cairn::search
