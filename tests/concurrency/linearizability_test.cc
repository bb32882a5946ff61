// Records what concurrent clients see on several workers, and checks that it is linearizable.
#include "linearizability.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <random>
#include <thread>

#include "live_server.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

// Commands that are sent together, and what they mean. The last one's reply counts.
struct Action {
  std::vector<Words> commands;
  std::function<std::string(Model&)> apply;

  Operation Answered(std::string reply, uint64_t invoked, uint64_t returned) const {
    std::string request;
    for (const Words& words : commands) request += fmt::format("<{}>", fmt::join(words, " "));
    return {request, apply, std::move(reply), invoked, returned};
  }
};

std::string Read(const Model& model, const std::string& key) {
  const auto found = model.numbers.find(key);
  return found == model.numbers.end() ? "nil" : fmt::format("\"{}\"", found->second);
}

std::optional<std::string> PopFront(Model& model, const std::string& list) {
  const auto found = model.lists.find(list);
  if (found == model.lists.end()) return std::nullopt;
  std::string item = std::move(found->second.front());
  found->second.pop_front();
  if (found->second.empty()) model.lists.erase(found);
  return item;
}

size_t PushBack(Model& model, const std::string& list, const std::string& item) {
  model.lists[list].push_back(item);
  return model.lists[list].size();
}

Action Get(const std::string& key) {
  return {{{"GET", key}}, [=](Model& model) { return Read(model, key); }};
}

Action Increment(const std::string& key) {
  return {{{"INCR", key}}, [=](Model& model) { return fmt::format(":{}", ++model.numbers[key]); }};
}

Action GetBoth(const std::string& a, const std::string& b) {
  return {{{"MGET", a, b}},
          [=](Model& model) { return fmt::format("[{} {}]", Read(model, a), Read(model, b)); }};
}

Action SetBoth(const std::string& a, const std::string& b, int64_t value) {
  return {{WordsOf("MSET", a, value, b, value)}, [=](Model& model) {
            model.numbers[a] = model.numbers[b] = value;
            return "+OK";
          }};
}

Action TransferInExec(const std::string& from, const std::string& to) {
  return {{{"MULTI"}, {"DECR", from}, {"INCR", to}, {"EXEC"}},
          [=](Model& model) { return fmt::format("[:{} :{}]", --model.numbers[from], ++model.numbers[to]); }};
}

// It declares neither its second number nor its list.
Action CountAndPushInScript(const std::string& a, const std::string& b, const std::string& list,
                            const std::string& item) {
  const std::string source =
      "return {redis.call('INCR', KEYS[1]), redis.call('RPUSH', ARGV[2], ARGV[3]), redis.call('INCR', "
      "ARGV[1])}";
  return {{{"EVAL", source, "1", a, b, list, item}}, [=](Model& model) {
            return fmt::format("[:{} :{} :{}]", ++model.numbers[a], PushBack(model, list, item),
                               ++model.numbers[b]);
          }};
}

Action Push(const std::string& list, const std::string& item) {
  return {{{"RPUSH", list, item}},
          [=](Model& model) { return fmt::format(":{}", PushBack(model, list, item)); }};
}

// A time-out claims that there was an instant with nothing to pop.
constexpr const char* kTimeout = "0.005";

Action BlockingPop(const std::string& first, const std::string& second) {
  return {{{"BLPOP", first, second, kTimeout}}, [=](Model& model) -> std::string {
            for (const std::string& list : {first, second}) {
              if (const auto item = PopFront(model, list)) return fmt::format(R"(["{}" "{}"])", list, *item);
            }
            return "nil";
          }};
}

Action BlockingMove(const std::string& from, const std::string& to) {
  return {{{"BLMOVE", from, to, "LEFT", "RIGHT", kTimeout}}, [=](Model& model) -> std::string {
            const std::optional<std::string> item = PopFront(model, from);
            if (!item) return "nil";
            PushBack(model, to, *item);
            return fmt::format("\"{}\"", *item);
          }};
}

// No other action has the same `serial`.
Action RandomAction(std::minstd_rand& random, int64_t serial) {
  const uint64_t first = random() % 3;
  const std::string a = fmt::format("n{}", first);
  const std::string b = fmt::format("n{}", (first + 1 + random() % 2) % 3);
  const uint64_t side = random() % 2;
  const std::string list = fmt::format("list{}", side);
  const std::string other = fmt::format("list{}", 1 - side);
  switch (random() % 11) {
    case 0: return Get(a);
    case 1: return Increment(a);
    case 2: return GetBoth(a, b);
    case 3: return SetBoth(a, b, serial * 1000);
    case 4: return TransferInExec(a, b);
    case 5: return CountAndPushInScript(a, b, list, std::to_string(serial));
    case 6: return Push(list, std::to_string(serial));
    case 7: return BlockingMove(list, other);
    default: return BlockingPop(list, other);
  }
}

TEST(CheckerTest, OverlappingOperationsMayTakeEffectInEitherOrder) {
  EXPECT_EQ(FindViolation({{Increment("a").Answered(":2", 1, 4)}, {Increment("a").Answered(":1", 2, 3)}}),
            std::nullopt);
}

TEST(CheckerTest, RejectsAStaleRead) {
  EXPECT_THAT(FindViolation({{Increment("a").Answered(":1", 1, 2)}, {Get("a").Answered("nil", 3, 4)}}),
              Optional(HasSubstr(R"(client 1: <GET a> answered nil, not "1")")));
}

TEST(CheckerTest, RejectsHalfOfAnMset) {
  EXPECT_NE(FindViolation({{SetBoth("a", "b", 7).Answered("+OK", 1, 6)},
                           {Get("a").Answered("\"7\"", 2, 3), Get("b").Answered("nil", 4, 5)}}),
            std::nullopt);
}

TEST(CheckerTest, RejectsAnItemThatIsPoppedTwiceOrPassedOver) {
  const Operation push = Push("q", "x").Answered(":1", 2, 3);
  const Operation pop = BlockingPop("q", "r").Answered(R"(["q" "x"])", 1, 4);
  EXPECT_EQ(FindViolation({{push}, {pop}}), std::nullopt);
  EXPECT_NE(FindViolation({{push}, {pop}, {pop}}), std::nullopt);
  EXPECT_NE(FindViolation({{push}, {BlockingPop("q", "r").Answered("nil", 4, 5)}}), std::nullopt);
}

class LinearizabilityTest : public testing::TestWithParam<Words> {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(directory_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  History Record() {
    constexpr int kClients = 6;
    constexpr int kActions = 300;
    LiveServer server(WordsOf("--dir", directory_, GetParam()));
    History history(kClients);
    std::atomic<uint64_t> clock = 0;
    std::vector<std::thread> threads;
    threads.reserve(kClients);
    for (int index = 0; index < kClients; ++index) {
      threads.emplace_back([&, index] {
        LiveClient client = server.Connect();
        std::minstd_rand random(index + 1);
        for (int count = 0; count < kActions; ++count) {
          const Action action = RandomAction(random, index * kActions + count);
          const uint64_t invoked = ++clock;
          const Response reply = client.Pipeline(action.commands);
          const uint64_t returned = ++clock;
          history[index].push_back(action.Answered(reply.ToString(), invoked, returned));
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
    return history;
  }

  std::string directory_ = testing::TempDir() + "cairn-linearizability-XXXXXX";
};

TEST_P(LinearizabilityTest, ConcurrentClientsSeeOneOrder) {
  History history = Record();
  ASSERT_EQ(FindViolation(history).value_or("none"), "none");

  // The check has teeth on a history of this size too: one wrong reply fails it.
  const auto increment = std::find_if(history[0].begin(), history[0].end(), [](const Operation& operation) {
    return operation.request.starts_with("<INCR");
  });
  ASSERT_NE(increment, history[0].end());
  increment->reply = ":-1000000";
  EXPECT_NE(FindViolation(history), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Workers, LinearizabilityTest,
                         testing::Values(Words{"--threads", "3"},
                                         Words{"--threads", "4", "--io-backend", "epoll", "--save", ""}));

}  // namespace
}  // namespace cairn::test
