#include "tools/bench/load/reply_scanner.h"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

#include "tools/bench/load/failure.h"

namespace cairn::bench {
namespace {

using Counts = std::vector<std::pair<int, int>>;  // Errors and nulls, for each reply.

Counts ScanInChunks(std::string_view stream, size_t chunk_size) {
  ReplyScanner scanner;
  Counts counts;
  for (size_t at = 0; at < stream.size(); at += chunk_size) {
    scanner.Scan(stream.substr(at, chunk_size), [&](Reply r) { counts.emplace_back(r.errors, r.nulls); });
  }
  return counts;
}

TEST(ReplyScannerTest, EveryTypeIsOneReplyHoweverTheStreamIsCut) {
  const struct {
    std::string bytes;
    int errors = 0;
    int nulls = 0;
  } cases[] = {
      {"+OK\r\n"},
      {":-12\r\n"},
      {"-ERR no\r\n", 1, 0},
      {"$0\r\n\r\n"},
      {"$10\r\n-x\r\n$-1\r\n_\r\n"},
      {"$-1\r\n", 0, 1},
      {"*-1\r\n", 0, 1},
      {"*0\r\n"},
      {"*3\r\n*2\r\n$-1\r\n-ERR in\r\n*0\r\n$-1\r\n", 1, 2},
      {"_\r\n", 0, 1},
      {",1.5\r\n"},
      {"#t\r\n"},
      {"(123456789012345678901234567890\r\n"},
      {"!6\r\nERR\r\nx\r\n", 1, 0},
      {"=7\r\ntxt:abc\r\n"},
      {"%2\r\n+a\r\n_\r\n+b\r\n~2\r\n:1\r\n:2\r\n", 0, 1},
      {"|1\r\n+ttl\r\n:5\r\n$1\r\nv\r\n"},
      {"*2\r\n|1\r\n+a\r\n+b\r\n:1\r\n:2\r\n"},
      {">2\r\n+invalidate\r\n_\r\n+after a push\r\n"},
  };
  std::string stream;
  Counts expected;
  for (const auto& [bytes, errors, nulls] : cases) {
    EXPECT_EQ(ScanInChunks(bytes.substr(0, bytes.size() - 1), 1), Counts{}) << bytes;
    stream += bytes;
    expected.emplace_back(errors, nulls);
  }
  for (size_t size = 1; size <= stream.size(); ++size)
    EXPECT_EQ(ScanInChunks(stream, size), expected) << size;
}

TEST(ReplyScannerTest, KeepsTheTextOfAnError) {
  ReplyScanner scanner;
  for (const char* chunk : {"-WRONG", "TYPE no\r", "\n"}) scanner.Scan(chunk, [](Reply) {});
  EXPECT_EQ(scanner.last_error(), "WRONGTYPE no");
}

TEST(ReplyScannerTest, RejectsWhatIsNotResp) {
  for (const char* bytes : {"HTTP/1.1 400\r\n", "\n", "\r\n", "+OK\n", "$\r\n", "$-2\r\n", "*x\r\n", "$?\r\n",
                            "*99999999999999999999\r\n"}) {
    EXPECT_THROW(ScanInChunks(bytes, 3), Failure) << bytes;
  }
  EXPECT_THROW(ScanInChunks(std::string(2 << 20, '+'), 4096), Failure);
}

}  // namespace
}  // namespace cairn::bench
