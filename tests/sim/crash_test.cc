#include <glog/logging.h>
#include <gtest/gtest.h>

#include <iostream>

#include "tests/sim/crash/simulation.h"

namespace cairn::test {
namespace {

class CrashTest : public testing::Test {
 protected:
  CrashTest() { FLAGS_minloglevel = google::GLOG_FATAL; }

  bool CatchesMissingSync(const std::function<bool(std::string_view path)>& ignored) {
    for (uint64_t seed = 1; seed <= 300; ++seed) {
      if (!Simulate({.seed = seed, .ignored_syncs = ignored}, coverage_).ok()) return true;
    }
    return false;
  }
  // A segment has this name only after its header is synced, so that sync still happens.
  bool CatchesMissingSyncOf(std::string_view prefix) {
    return CatchesMissingSync([=](std::string_view path) {
      return path.find(prefix) != std::string_view::npos && !path.ends_with(".new");
    });
  }

  Coverage coverage_;
};

TEST_F(CrashTest, NoFaultLosesWhatWasAcknowledged) {
  for (uint64_t seed = 1; seed <= 300; ++seed) {
    ASSERT_EQ(Simulate({.seed = seed}, coverage_), absl::OkStatus())
        << "cairn-sim --seeds 1 --trace --first " << seed;
  }
  std::cout << coverage_.ToString();
  for (size_t event = 0; event < Coverage::kEvents; ++event)
    EXPECT_GT(coverage_.counts[event], 0U) << Coverage::kNames[event];
}

// The first start cannot sync a marker or the manifest, and the second, which finds it, loses power.
TEST_F(CrashTest, WhatAFailedStartLeftIsSyncedBeforeItIsTrusted) {
  for (const uint64_t seed : {127158, 138636, 148894, 155056})
    EXPECT_EQ(Simulate({.seed = seed}, coverage_), absl::OkStatus()) << seed;
}

TEST_F(CrashTest, ASeedRepeatsItsRun) {
  Coverage again;
  for (uint64_t seed = 1; seed <= 10; ++seed)
    ASSERT_EQ(Simulate({.seed = seed}, coverage_), absl::OkStatus());
  for (uint64_t seed = 10; seed >= 1; --seed) ASSERT_EQ(Simulate({.seed = seed}, again), absl::OkStatus());
  EXPECT_EQ(coverage_.ToString(), again.ToString());
}

TEST_F(CrashTest, CatchesAMissingSyncOfTheLog) { EXPECT_TRUE(CatchesMissingSyncOf("/log-")); }
TEST_F(CrashTest, CatchesAMissingSyncOfPages) { EXPECT_TRUE(CatchesMissingSyncOf("/pages-")); }
TEST_F(CrashTest, CatchesAMissingSyncOfTheIndex) { EXPECT_TRUE(CatchesMissingSyncOf("/index-")); }
TEST_F(CrashTest, CatchesAMissingSyncOfTheManifest) {
  EXPECT_TRUE(CatchesMissingSync([](std::string_view path) { return path.ends_with("/manifest.new"); }));
}
TEST_F(CrashTest, CatchesAMissingSyncOfADirectory) {
  EXPECT_TRUE(CatchesMissingSync([](std::string_view path) { return path.rfind('/') == 0; }));
}

}  // namespace
}  // namespace cairn::test
