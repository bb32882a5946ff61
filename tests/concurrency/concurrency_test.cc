// Races between real workers. Most useful under ThreadSanitizer.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <mutex>
#include <optional>
#include <random>
#include <set>

#include "live_server.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

constexpr int kClients = 6;

class ConcurrencyTest : public testing::TestWithParam<Words> {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(directory_.data()), nullptr); }
  void TearDown() override {
    server_.reset();
    std::filesystem::remove_all(directory_);
  }

  void Start(const Words& flags = {}) {
    server_.reset();
    server_.emplace(WordsOf("--dir", directory_, "--segment-min-size", "256kb", "--checkpoint-min-log-size",
                            "64kb", GetParam(), flags));
  }
  void OnEveryClient(const std::function<void(int index, LiveClient& client)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(kClients);
    for (int index = 0; index < kClients; ++index) {
      threads.emplace_back([&, index] {
        LiveClient client = server_->Connect();
        work(index, client);
      });
    }
  }

  std::string directory_ = testing::TempDir() + "cairn-concurrency-XXXXXX";
  std::optional<LiveServer> server_;
};

TEST_P(ConcurrencyTest, NoReaderSeesHalfOfAnMsetAnExecOrAFlush) {
  Start();
  OnEveryClient([](int index, LiveClient& client) {
    for (int round = 0; round < 150; ++round) {
      const std::string value = fmt::format("{}.{}", index, round);
      if (index == 0) client.Call("MSET", "a", value, "b", value, "c", value);
      if (index == 1)
        client.Pipeline({{"MULTI"}, {"SET", "c", value}, {"SET", "b", value}, {"SET", "a", value}, {"EXEC"}});
      if (index == 2) round % 3 == 0 ? client.Call("FLUSHDB") : client.Call("SWAPDB", 0, 1);
      const Response values = client.Call("MGET", "a", "b", "c");
      ASSERT_THAT(values.items, testing::Each(values.items.at(0)));
    }
  });
}

TEST_P(ConcurrencyTest, TransfersUnderWatchKeepTheTotalAlsoAcrossARestart) {
  Start();
  server_->Connect().Call("MSET", 0, 100, 1, 100, 2, 100, 3, 100);
  OnEveryClient([](int index, LiveClient& client) {
    std::minstd_rand random(index + 1);
    for (int done = 0; done < 40;) {
      const uint64_t from = random() % 4;
      const uint64_t to = (from + 1 + random() % 3) % 4;
      const Response held = client.Pipeline({WordsOf("WATCH", from, to), WordsOf("MGET", from, to)});
      const Response result = client.Pipeline({{"MULTI"},
                                               WordsOf("SET", from, held.items.at(0).integer() - 1),
                                               WordsOf("SET", to, held.items.at(1).integer() + 1),
                                               {"INCR", "count"},
                                               {"EXEC"}});
      done += result.type == '*' ? 1 : 0;
    }
  });
  Start();
  LiveClient client = server_->Connect();
  int64_t total = 0;
  for (int account = 0; account < 4; ++account) total += client.Call("GET", account).integer();
  EXPECT_EQ(total, 400);
  EXPECT_EQ(client.Call("GET", "count").integer(), 40 * kClients);
}

TEST_P(ConcurrencyTest, BlockingPopsThatRaceTheirTimeoutsGetEachItemOnce) {
  constexpr int kItemsEach = 150;
  Start();
  std::atomic<int> pushers = kClients / 2;
  std::mutex mutex;
  std::multiset<std::string> popped;
  OnEveryClient([&](int index, LiveClient& client) {
    if (index < kClients / 2) {
      for (int item = 0; item < kItemsEach; ++item)
        client.Call("RPUSH", item % 2 == 0 ? "left" : "right", index * kItemsEach + item);
      --pushers;
      return;
    }
    for (bool last_try = false;; last_try = pushers == 0) {
      const Response reply = client.Call("BLPOP", "left", "right", "0.002");
      if (reply.items.empty() && last_try) return;
      const std::lock_guard lock(mutex);
      if (!reply.items.empty()) popped.insert(reply.items[1].text);
    }
  });
  ASSERT_EQ(popped.size(), kClients / 2 * kItemsEach);
  for (int item = 0; item < kClients / 2 * kItemsEach; ++item)
    EXPECT_EQ(popped.count(std::to_string(item)), 1U);
}

TEST_P(ConcurrencyTest, CheckpointsCleaningAndSpillingUnderLoadKeepEveryValue) {
  constexpr int kRounds = 300;
  constexpr int kKeys = 60;
  const Words small_memory = {"--maxmemory", "400kb", "--scrub-interval", "1"};
  const auto name = [](int index, int round) { return fmt::format("{}:{}", index, round % kKeys); };
  const auto value = [](int index, int round) {
    return Noise(100 + round * 37 % 3000, index * kRounds + round);
  };
  Start(small_memory);
  OnEveryClient([&](int index, LiveClient& client) {
    for (int round = 0; round < kRounds; ++round) {
      const std::string key = name(index, round);
      const Response old = client.Pipeline({{"HSET", "shared", key, value(index, round)},
                                            {"RPUSH", "list", key + std::string(100, ' ')},
                                            {"SET", "brief" + key, "1", "PX", "5"},
                                            {"SET", "new" + key, value(index, round)},
                                            {"COPY", key, "old" + key, "REPLACE"},
                                            {"RENAME", "new" + key, key},
                                            {"GET", "old" + key}});
      ASSERT_THAT(old, round < kKeys ? IsNull() : IsBulk(value(index, round - kKeys)));
      if (round % 50 == index) {
        ASSERT_THAT(client.Call("SAVE"), IsOk());
      }
    }
  });
  EXPECT_THAT(server_->Connect().Call("INFO", "everything").text,
              testing::ContainsRegex("spilled_values:[1-9]"));
  Start(small_memory);
  OnEveryClient([&](int index, LiveClient& client) {
    EXPECT_THAT(client.Call("LLEN", "list"), IsInteger(int64_t{kClients} * kRounds));
    for (int round = kRounds - kKeys; round < kRounds; ++round) {
      ASSERT_THAT(client.Call("GET", name(index, round)), IsBulk(value(index, round)));
      ASSERT_THAT(client.Call("HGET", "shared", name(index, round)), IsBulk(value(index, round)));
    }
  });
}

TEST_P(ConcurrencyTest, PrefetchingNeedsNoLockWhileOthersGrowAndDropTheIndex) {
  Start({"--save", ""});
  OnEveryClient([](int index, LiveClient& client) {
    for (int round = 0; round < 20; ++round) {
      std::vector<Words> commands(400);
      for (int key = round * 400; Words & command : commands)
        command = index % 2 == 0 ? WordsOf("SET", ++key, index) : WordsOf("GET", ++key);
      ASSERT_FALSE(client.Pipeline(commands).is_error());
      if (index == 0 && round % 7 == 6) {
        ASSERT_THAT(client.Call("FLUSHALL"), IsOk());
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Servers, ConcurrencyTest,
                         testing::Values(Words{"--threads", "3", "--appendfsync", "always"},
                                         Words{"--threads", "2", "--appendfsync", "everysec", "--io-backend",
                                               "epoll"}));

}  // namespace
}  // namespace cairn::test
