#include "tools/bench/load/workload.h"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "tools/bench/load/failure.h"
#include "tools/bench/load/session.h"

namespace cairn::bench {
namespace {

std::string Render(std::string_view text, uint64_t key, Source& source) {
  const RequestTemplate request(text, source.shape());
  std::string bytes(request.size(), '?');
  request.Write(key, source, bytes.data());
  return bytes;
}

TEST(TemplateTest, EncodesASequenceWithOneKey) {
  Source source({.keys = 1000}, 1);
  EXPECT_EQ(Render("MULTI; SET k:{key} 'a; b' \"\";GET {{{key:3}}", 907, source),
            "*1\r\n$5\r\nMULTI\r\n*4\r\n$3\r\nSET\r\n$14\r\nk:000000000907\r\n$4\r\na; b\r\n$0\r\n\r\n"
            "*2\r\n$3\r\nGET\r\n$5\r\n{907}\r\n");
}

TEST(TemplateTest, WritesEveryNumberThatFits) {
  Source source({.keys = 100'000}, 1);
  for (uint64_t key = 0; key < 100'000; key += 1 + key / 50) {
    ASSERT_EQ(Render("{key:5}", key, source),
              "*1\r\n$5\r\n" + std::to_string(100'000 + key).substr(1) + "\r\n");
  }
}

TEST(TemplateTest, OtherKeysAndValuesChangeAtEachAppearance) {
  Source source({.keys = 10, .value_size = 32, .order = Order::kSequential}, 1);
  EXPECT_EQ(Render("{key:1}{otherkey:1}{otherkey:1}{key:1}", source.NextKey(), source),
            "*1\r\n$4\r\n0120\r\n");
  const std::string first = Render("{value}", 0, source);
  EXPECT_EQ(first.size(), std::string("*1\r\n$32\r\n\r\n").size() + 32);
  EXPECT_NE(first, Render("{value}", 0, source));
}

TEST(TemplateTest, RejectsWhatItCannotFill) {
  for (const char* text : {"", "GET a;", "GET 'a", "GET {key", "GET {nope}", "GET {key:}", "GET {key:4x}",
                           "GET {key:3}", "GET {item:0}", "GET {key:99999}", "GET {value:3}"}) {
    EXPECT_THROW(RequestTemplate(text, {.keys = 1001}), Failure) << text;
  }
}

TEST(SourceTest, SequentialOrderMeetsEveryPairOnce) {
  Source source({.keys = 6, .items = 4, .order = Order::kSequential}, 1);
  std::set<std::string> seen;
  for (int i = 0; i < 24; ++i) seen.insert(Render("{key} {item}", source.NextKey(), source));
  EXPECT_EQ(seen.size(), 24);
  EXPECT_TRUE(seen.contains(Render("{key} {item}", source.NextKey(), source)));
}

TEST(SourceTest, ZipfFollowsItsLaw) {
  constexpr int kDraws = 100'000;
  for (const double exponent : {0.9, 1.0, 2.0}) {
    Source source({.keys = 20, .order = Order::kZipf, .zipf_exponent = exponent}, 1);
    std::vector<int> counts(20);
    for (int i = 0; i < kDraws; ++i) ++counts.at(source.NextKey());
    double sum = 0;
    for (int rank = 1; rank <= 20; ++rank) sum += std::pow(rank, -exponent);
    for (int rank = 1; rank <= 20; ++rank) {
      const double expected = kDraws * std::pow(rank, -exponent) / sum;
      EXPECT_NEAR(counts[rank - 1], expected, 4 * std::sqrt(expected)) << exponent << " " << rank;
    }
  }
}

TEST(WorkloadTest, TemplatesFollowTheirWeights) {
  Workload workload({.templates = {"A", "B; B", "C; C; C"}, .weights = {9, 0, 1}});
  int counts[4] = {};
  for (int i = 0; i < 10'000; ++i) ++counts[workload.NextTemplate().commands()];
  EXPECT_NEAR(counts[1], 9000, 150);
  EXPECT_EQ(counts[2], 0);
  EXPECT_THROW(Workload({.templates = {"A"}, .weights = {1, 2}}), Failure);
  EXPECT_THROW(Workload({.templates = {"A"}, .weights = {0}}), Failure);
}

TEST(SessionTest, AMissIsFilledWithItsKeyAndCountedOnce) {
  Workload workload({.templates = {"G {key:1}"},
                     .on_miss = "S {key:1}",
                     .shape = {.keys = 9, .order = Order::kSequential}});
  Session session;
  Tally tally;
  const Clock::time_point start;
  session.WriteBatch(workload, 3, start);
  session.ReadReplies("+a\r\n$-1\r\n", start, tally);
  EXPECT_FALSE(session.batch_answered());
  session.ReadReplies("+c\r\n", start + std::chrono::nanoseconds(70), tally);
  EXPECT_TRUE(session.batch_answered());

  EXPECT_EQ(session.WriteBatch(workload, 0, start), "*2\r\n$1\r\nS\r\n$1\r\n1\r\n");
  session.ReadReplies("_\r\n", start, tally);
  EXPECT_EQ(session.WriteBatch(workload, 0, start), "");
  EXPECT_EQ(tally.commands, 4);
  EXPECT_EQ(tally.requests, 3);
  EXPECT_EQ(tally.misses, 1);
  EXPECT_EQ(tally.latency_ns.Percentile(100), 70);
  EXPECT_THROW(session.ReadReplies("+unasked\r\n", start, tally), Failure);
}

TEST(HistogramTest, PercentilesAreWithinOnePercent) {
  Histogram histogram;
  EXPECT_EQ(histogram.Percentile(99), 0);
  for (uint64_t n = 1; n <= 1000; ++n) histogram.Add(n * n * n, 2);
  for (const uint64_t percent : {1, 50, 99, 100}) {
    const uint64_t exact = percent * percent * percent * 1000;
    EXPECT_GE(histogram.Percentile(percent), exact);
    EXPECT_LE(histogram.Percentile(percent), exact + exact / 100);
  }
}

}  // namespace
}  // namespace cairn::bench
