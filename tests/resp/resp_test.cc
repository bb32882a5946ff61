#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "resp/reply.h"
#include "resp/request_parser.h"

namespace cairn::resp {
namespace {

using namespace std::string_literals;
using Requests = std::vector<std::vector<std::string>>;

struct Parsed {
  Requests requests;
  std::string error;
};

// The bytes arrive up to `first`, and then `step` at a time.
Parsed Parse(const std::string& bytes, const RequestLimits& limits = {}, size_t first = 0,
             size_t step = 1 << 30) {
  RequestParser parser;
  Parsed parsed;
  size_t taken = 0;
  for (size_t arrived = first;; arrived += step) {
    const std::string buffer = bytes.substr(taken, arrived - taken);
    for (std::string_view input = buffer;;) {
      ArgumentList arguments;
      const auto outcome = parser.Parse(input, limits, arguments);
      if (outcome == RequestParser::Outcome::kMalformed) return {parsed.requests, parser.error()};
      if (outcome == RequestParser::Outcome::kIncomplete) {
        taken += buffer.size() - input.size();
        break;
      }
      const auto words = arguments.Slice(0, arguments.size());
      parsed.requests.emplace_back(words.begin(), words.end());
    }
    if (arrived >= bytes.size()) return parsed;
  }
}

TEST(RequestParserTest, GivesTheSameRequestsWhereverTheBytesAreSplit) {
  const std::string large(300, 'x');
  const std::string bytes =
      "*3\r\n$3\r\nSET\r\n$0\r\n\r\n$4\r\n\r\n\0$\r\nPING a\r\n*0\r\n*-1\r\n*1\r\n$300\r\n"s + large + "\r\n";
  const Requests expected = {{"SET", "", "\r\n\0$"s}, {"PING", "a"}, {}, {}, {large}};
  for (size_t split = 0; split <= bytes.size(); ++split)
    EXPECT_EQ(Parse(bytes, {}, split).requests, expected) << split;
  EXPECT_EQ(Parse(bytes, {}, 0, 1).requests, expected);
}

TEST(RequestParserTest, InlineRequestsHonourQuotesAndEscapes) {
  EXPECT_EQ(Parse("set  \"a b\\x41\\n\" 'c\\'d'\n\r\n").requests, (Requests{{"set", "a bA\n", "c'd"}, {}}));
}

TEST(RequestParserTest, MalformedRequestsGetRedisErrors) {
  const std::string endless(RequestLimits::kMaxLine + 1, '1');
  for (const auto& [bytes, error] :
       std::vector<std::pair<std::string, std::string>>{{"*x\r\n", "invalid multibulk length"},
                                                        {"*2147483648\r\n", "invalid multibulk length"},
                                                        {"*1\r\n:1\r\n", "expected '$', got ':'"},
                                                        {"*1\r\n$-1\r\n", "invalid bulk length"},
                                                        {"*1\r\n$01\r\n", "invalid bulk length"},
                                                        {"*1\r\n$536870913\r\n", "invalid bulk length"},
                                                        {"get \"a\r\n", "unbalanced quotes in request"},
                                                        {endless, "too big inline request"},
                                                        {"*" + endless, "too big mbulk count string"},
                                                        {"*1\r\n$" + endless, "too big bulk count string"}}) {
    EXPECT_EQ(Parse(bytes).error, error) << bytes.substr(0, 20);
  }
}

TEST(RequestParserTest, UnauthenticatedRequestsMustBeSmall) {
  EXPECT_EQ(Parse("*11\r\n", {.authenticated = false}).error, "unauthenticated multibulk length");
  EXPECT_EQ(Parse("*1\r\n$16385\r\n", {.authenticated = false}).error, "unauthenticated bulk length");
  EXPECT_EQ(Parse("*10\r\n$16384\r\n", {.authenticated = false}).error, "");
}

TEST(RequestParserTest, TheLargestDeclaredLengthsOnlyMakeItWait) {
  const Parsed parsed = Parse("*2147483647\r\n$536870912\r\nabc");
  EXPECT_EQ(parsed.error, "");
  EXPECT_THAT(parsed.requests, testing::IsEmpty());
}

TEST(ReplyTest, Resp2GetsAStandInForEachResp3Type) {
  const auto write = [](Protocol protocol) {
    Reply reply(protocol);
    reply.Map(1);
    reply.Set(2);
    reply.Null();
    reply.NullArray();
    reply.Bool(true);
    reply.Double(1.5);
    reply.Verbatim("hi");
    return reply.output().ToString();
  };
  EXPECT_EQ(write(Protocol::kResp2), "*2\r\n*2\r\n$-1\r\n*-1\r\n:1\r\n$3\r\n1.5\r\n$2\r\nhi\r\n");
  EXPECT_EQ(write(Protocol::kResp3), "%1\r\n~2\r\n_\r\n_\r\n#t\r\n,1.5\r\n=6\r\ntxt:hi\r\n");
}

TEST(ReplyTest, WritesIntegersOfEveryWidth) {
  for (const int64_t value : std::vector<int64_t>{0, 9, 10, 99, 100, -1, INT64_MAX, INT64_MIN}) {
    Reply reply;
    reply.Integer(value);
    EXPECT_EQ(reply.output().ToString(), ":" + std::to_string(value) + "\r\n");
  }
}

TEST(ReplyTest, AnErrorStaysOnOneLine) {
  Reply reply;
  reply.Error("ERR a\r\n+OK");
  EXPECT_EQ(reply.output().ToString(), "-ERR a  +OK\r\n");
}

TEST(ReplyTest, AttachmentsFollowALateHeaderAndGoWithARewind) {
  Reply reply;
  reply.Ok();
  const Reply::Mark mark = reply.mark();
  const auto owner = std::make_shared<std::string>("abc");
  reply.AttachBulk(*owner, owner);
  reply.ArrayAt(mark, 1);
  EXPECT_EQ(reply.output().ToString(), "+OK\r\n*1\r\n$3\r\nabc\r\n");
  reply.Rewind(mark);
  EXPECT_EQ(reply.output().ToString(), "+OK\r\n");
  EXPECT_EQ(owner.use_count(), 1);
}

TEST(ReplyTest, AnOverflowStopsGrowthAndARewindEndsIt) {
  const std::string piece(1 << 20, 'x');
  Reply reply;
  reply.Ok();
  const Reply::Mark mark = reply.mark();
  for (size_t left = Reply::kMaxBytes / piece.size() + 10; left > 0; --left) reply.Bulk(piece);
  EXPECT_TRUE(reply.overflowed());
  EXPECT_LE(reply.output().capacity(), Reply::kMaxBytes + 2 * piece.size());
  reply.Rewind(mark);
  reply.Integer(1);
  EXPECT_FALSE(reply.overflowed());
  EXPECT_EQ(reply.output().ToString(), "+OK\r\n:1\r\n");
}

}  // namespace
}  // namespace cairn::resp
