// Searches on every worker, against writers. Most useful under ThreadSanitizer.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <thread>

#include "live_server.h"

namespace cairn::test {
namespace {

constexpr int kRounds = 100;

class SearchConcurrencyTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    Start();
  }
  void TearDown() override {
    server_.reset();
    std::filesystem::remove_all(directory_);
  }

  void Start() {
    server_.reset();
    server_.emplace(
        WordsOf("--dir", directory_, "--threads", 3, "--segment-min-size", "256kb", "--appendfsync", "no"));
  }
  LiveClient Connect() {
    LiveClient client = server_->Connect();
    EXPECT_EQ(client.Call("NS.USE", "t").text, "OK");
    return client;
  }
  using Role = std::function<void(LiveClient& client, int round)>;
  void Race(const std::vector<Role>& roles) {
    std::vector<std::jthread> threads;
    threads.reserve(roles.size());
    for (const Role& role : roles) {
      threads.emplace_back([&] {
        LiveClient client = Connect();
        for (int round = 0; round < kRounds && !HasFailure(); ++round) role(client, round);
      });
    }
  }

  std::string directory_ = testing::TempDir() + "cairn-search-XXXXXX";
  std::optional<LiveServer> server_;
};

Words Attach(const std::string& id, int seed) {
  return WordsOf("VSET", id, "NS", "docs", 1, seed % 7, seed % 11);
}
Words Add(const std::string& element, int seed) {
  return WordsOf("VADD", "set", "VALUES", 2, 1, seed % 13, element);
}
Words Near() { return WordsOf("VSEARCH", "NS", "docs", "K", 100, "VALUES", 1, 2, 3); }
Words Similar() { return WordsOf("VSIM", "set", "VALUES", 2, 1, 1, "COUNT", 100); }

TEST_F(SearchConcurrencyTest, SearchesSeeWholeTransactionsAndNoneThatIsUndone) {
  server_->Connect().Call("NS.CREATE", "t", "MAXBYTES", 50'000);
  std::vector<Words> first;
  for (int number = 0; number < 20; ++number) {
    const std::string id = fmt::format("fixed{}", number);
    first.insert(first.end(), {{"HSET", id, "fixed", "1"},
                               Attach(id, number),
                               Add(id, number),
                               {"TSET", id, "NS", "docs", "TEXT", "word"}});
  }
  first.insert(first.end(), {{"SET", "moving0", "{}"}, Attach("moving0", 0), Add("moving0", 0)});
  Connect().Pipeline(first);
  Start();

  const auto expect = [](const Response& reply, size_t items) {
    EXPECT_EQ(reply.items.size(), items) << reply;
    EXPECT_THAT(reply.ToString(), testing::Not(testing::HasSubstr("undone")));
  };
  Race({
      [](LiveClient& client, int round) {
        const std::string old = fmt::format("moving{}", round);
        const std::string id = fmt::format("moving{}", round + 1);
        client.Pipeline({{"MULTI"},
                         {"DEL", old},
                         {"VREM", "set", old},
                         {"SET", id, "{}"},
                         Attach(id, round),
                         Add(id, round),
                         {"EXEC"}});
      },
      [](LiveClient& client, int round) {
        const Response reply = client.Pipeline({{"MULTI"},
                                                Attach("undone", round),
                                                Add("undone", round),
                                                Near(),
                                                Similar(),
                                                {"SET", "large", std::string(50'000, 'x')},
                                                {"EXEC"}});
        EXPECT_THAT(reply.text, testing::StartsWith("QUOTA"));
      },
      [](LiveClient& client, int round) {
        const std::string id = fmt::format("fixed{}", round % 20);
        client.Pipeline({Attach(id, round),
                         Add(id, round),
                         {"HINCRBY", id, "count", "1"},
                         {"TSET", id, "NS", "docs", "TEXT", "word", id}});
        if (round % 25 == 0) client.Call("INDEX.SET", "docs", "LAYOUT", round % 2 == 0 ? "int8" : "float32");
      },
      [&](LiveClient& client, int) { expect(client.Call(Near()), 42); },
      [&](LiveClient& client, int) { expect(client.Call(Similar()), 21); },
      [&](LiveClient& client, int) {
        expect(client.Call("HSEARCH", "NS", "docs", "K", 100, "FILTER", ".fixed == 1", "TEXT", "word",
                           "VALUES", 1, 2, 3),
               40);
      },
  });
}

TEST_F(SearchConcurrencyTest, IndexesAgreeWithTheDataAfterRacingFlushesSwapsAndRebuilds) {
  server_->Connect().Call("NS.CREATE", "t");
  const auto write = [](LiveClient& client, int round) {
    const std::string id = std::to_string(round % 16);
    client.Pipeline({{"SET", id, "{}"},
                     Attach(id, round),
                     Add(id, round),
                     {"RENAME", id, std::to_string(round % 5)},
                     {"COPY", "set", "copy", "REPLACE"}});
  };
  const auto read = [](LiveClient& client, int) {
    EXPECT_FALSE(client.Call("VSEARCH", "NS", "docs", "FILTER", "1", "VALUES", 1, 2, 3).is_error());
    EXPECT_FALSE(client.Call("VSIM", "copy", "VALUES", 2, 1, 1).is_error());
  };
  Race({write, write, read, read, [](LiveClient& client, int round) {
          const std::vector<Words> changes = {{"SWAPDB", "0", "1"},
                                              {"INDEX.SET", "docs", "LAYOUT", "pq"},
                                              {"FLUSHDB"},
                                              {"INDEX.SET", "docs", "M", "5"},
                                              {"INDEX.DROP", "docs"}};
          if (round < kRounds - 20) client.Call(changes[round % changes.size()]);
        }});
  const Response before = Connect().Call(Near());
  Start();
  EXPECT_EQ(Connect().Call(Near()), before);
}

}  // namespace
}  // namespace cairn::test
