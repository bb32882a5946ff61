// Ranges of fields and keys against a sorted model, and versions.
#include <map>
#include <set>

#include "core/server/server.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

using Model = std::map<std::string, std::string>;

Words TextsOf(const Response& array) {
  Words texts;
  for (const Response& item : array.items) texts.push_back(item.text);
  return texts;
}

// A range's arguments, and what they mean.
struct Range {
  Words words;
  std::function<bool(const std::string&)> contains;
};

class ModelTest : public ServerTest, public testing::WithParamInterface<size_t> {
 protected:
  // Few letters, so that names are one another's prefixes.
  std::string Name(size_t longest = 7) {
    std::string name(random_.Below(longest + 1), '\0');
    for (char& letter : name) letter = random_.Pick({'\0', 'a', 'b', '\xfe', '\xff'});
    return name;
  }

  Range Bound(bool is_upper) {
    const std::string name = Name(4);
    switch (random_.Below(8)) {
      case 0: return {{"-"}, [=](const std::string&) { return !is_upper; }};
      case 1: return {{"+"}, [=](const std::string&) { return is_upper; }};
      case 2:
      case 3:
      case 4:
        return {{'[' + name},
                [=](const std::string& other) { return is_upper ? other <= name : other >= name; }};
      default:
        return {{'(' + name},
                [=](const std::string& other) { return is_upper ? other < name : other > name; }};
    }
  }

  Range AnyRange() {
    if (random_.OneIn(2)) {
      const std::string prefix = Name(4);
      return {{"PREFIX", prefix}, [=](const std::string& name) { return name.starts_with(prefix); }};
    }
    const Range lower = Bound(false);
    const Range upper = Bound(true);
    return {WordsOf(lower.words, upper.words),
            [=](const std::string& name) { return lower.contains(name) && upper.contains(name); }};
  }

  void ExpectRead(const Words& command, bool has_values) {
    const Range range = AnyRange();
    Words words = WordsOf(command, range.words);
    const bool reverses = random_.OneIn(2);
    const std::optional<std::string> after = random_.OneIn(2) ? std::optional(Name()) : std::nullopt;
    const size_t limit = random_.OneIn(3) ? SIZE_MAX : random_.Below(40);
    if (after) AddWords(words, WordsOf("AFTER", *after));
    if (reverses) words.emplace_back("REV");
    if (limit != SIZE_MAX) AddWords(words, WordsOf("LIMIT", limit));
    if (has_values && random_.OneIn(3)) {
      has_values = false;
      words.emplace_back("NOVALUES");
    }
    std::vector<std::pair<std::string, std::string>> items(model_.begin(), model_.end());
    if (reverses) std::reverse(items.begin(), items.end());
    Words expected;
    for (size_t left = limit; const auto& [name, value] : items) {
      if (left == 0 || !range.contains(name) || (after && (reverses ? name >= *after : name <= *after)))
        continue;
      --left;
      expected.push_back(name);
      if (has_values) expected.push_back(value);
    }
    ASSERT_EQ(TextsOf(Call(words)), expected) << testing::PrintToString(words);
  }

  void ExpectDelete(const Words& command) {
    const Range range = AnyRange();
    const size_t erased = std::erase_if(model_, [&](const auto& item) { return range.contains(item.first); });
    ASSERT_THAT(Call(command, range.words), IsInteger(erased)) << testing::PrintToString(range.words);
  }

  // New names and values, up to the test's size.
  Words Refill() {
    Words pairs;
    while (model_.size() < GetParam() || pairs.empty()) {
      const std::string name = Name();
      AddWords(pairs, WordsOf(name, model_[name] = Noise(random_.Below(60), random_.Next())));
    }
    return pairs;
  }
  std::string TakeAny() {
    return model_.extract(std::next(model_.begin(), random_.Below(model_.size()))).key();
  }

  io::sim::Random random_{GetParam()};
  Model model_;
};

TEST_P(ModelTest, HashRangesAgreeThroughExpiryColdPagesAndRestarts) {
  Configure("--maxmemory", "150kb");
  for (int round = 0; round < 12; ++round) {
    Call("HSET", "record", Refill());
    Call("HPEXPIRE", "record", 5, "FIELDS", 2, TakeAny(), TakeAny());
    clock().Advance(10ms);
    if (round % 4 == 1) Call("SAVE");
    if (round % 2 == 1) CutPowerAndRecover();
    for (int i = 0; i < 12; ++i) ExpectRead({"HRANGE", "record"}, /*has_values=*/true);
    ExpectDelete({"HDELRANGE", "record"});
    ASSERT_THAT(Call("EXISTS", "record"), IsInteger(model_.empty() ? 0 : 1));
  }
}

TEST_P(ModelTest, KeyRangesAgreeThroughRenamesSwapsAndRestarts) {
  Call("MSET", Refill());
  ASSERT_THAT(Call("NS.SET", "default", "ORDERED"), IsOk());
  for (int round = 0; round < 6; ++round) {
    Call("MSET", Refill());
    Call("PEXPIRE", TakeAny(), 5);
    const std::string from = TakeAny();
    const std::string to = Name() + 'c';
    model_[to];
    Call("RENAME", from, to);
    clock().Advance(10ms);
    Call("SWAPDB", 0, 1);
    if (round % 3 == 1) CutPowerAndRecover();
    Call("SWAPDB", 0, 1);
    for (int i = 0; i < 12; ++i) ExpectRead({"KRANGE"}, /*has_values=*/false);
    ExpectDelete({"KDELRANGE"});
    ASSERT_THAT(Call("DBSIZE").integer(), testing::Ge(model_.size()));
  }
}

INSTANTIATE_TEST_SUITE_P(Sizes, ModelTest, testing::Values(12, 300, 3000));

class RecordsTest : public ServerTest {
 protected:
  void FillHash(int fields) {
    for (int first = 0; first < fields; first += 1000) {
      Words pairs;
      for (int field = first; field < first + 1000; ++field)
        AddWords(pairs, WordsOf(fmt::format("{:06}", field), Noise(40, field)));
      Call("HSET", "record", pairs);
    }
  }
  int64_t Version(const std::string& key = "key") { return Call("VERSION", key).integer(); }
  std::set<std::string> ScanAll(
      const std::string& pattern, int& calls, const std::function<void()>& between = [] {}) {
    std::set<std::string> found;
    for (std::string cursor = "0"; calls == 0 || cursor != "0"; ++calls, between()) {
      const Response step = Call("SCAN", cursor, "MATCH", pattern);
      cursor = step.items.at(0).text;
      for (const std::string& name : TextsOf(step.items.at(1))) found.insert(name);
    }
    return found;
  }
};

TEST_F(RecordsTest, ARangeReadsOnlyItsOwnPagesAndADeleteOnlyThoseAtItsEnds) {
  FillHash(20'000);
  Call("SAVE");
  Configure("--maxmemory", "1");  // Or the pages would be read back in the background.
  Restart();
  const auto reads_of = [&](const Words& command, const ResponseMatcher& expected) {
    const uint64_t before = disk().reads();
    EXPECT_THAT(Call(command), expected);
    EXPECT_GT(disk().reads(), before);
    return disk().reads() - before;
  };
  EXPECT_LE(reads_of({"HRANGE", "record", "PREFIX", "0100", "LIMIT", "2", "NOVALUES"},
                     Is(R"(["010000" "010001"])")),
            2);
  EXPECT_LE(reads_of({"HRANGE", "record", "-", "+", "REV", "LIMIT", "1", "NOVALUES"}, Is(R"(["019999"])")),
            1);
  const int64_t logged = Info("log_written_bytes");
  EXPECT_LE(reads_of({"HDELRANGE", "record", "[000500", "(019500"}, IsInteger(19'000)), 2);
  EXPECT_EQ(Info("log_written_bytes") - logged, 4096);
  CutPowerAndRecover();
  EXPECT_THAT(Call("HLEN", "record"), IsInteger(1000));
}

TEST_F(RecordsTest, BadRangesAreRefused) {
  Call("SET", "string", 1);
  EXPECT_THAT(Call("HRANGE", "string", "-", "+"), IsError("WRONGTYPE"));
  EXPECT_THAT(Call("HRANGE", "record", "a", "+"), IsError("ERR min or max"));
  EXPECT_THAT(Call("HDELRANGE", "record", "-", ""), IsError("ERR min or max"));
  EXPECT_THAT(Call("HRANGE", "record", "-", "+", "LIMIT", -1), IsError("ERR LIMIT"));
  EXPECT_THAT(Call("HRANGE", "record", "-", "+", "AFTER"), IsError("ERR syntax"));
  EXPECT_THAT(Call("KRANGE", "-", "+").text, testing::HasSubstr("NS.SET <name> ORDERED"));
  EXPECT_THAT(Call("KDELRANGE", "-", "+").text, testing::HasSubstr("NS.SET <name> ORDERED"));
}

TEST_F(RecordsTest, KeysAndScanSeekInAnOrderedNamespaceAndSurviveItsEnd) {
  Words pairs;
  for (int i = 0; i < 3000; ++i) AddWords(pairs, WordsOf(fmt::format("{}:{}", i % 100, i), 1));
  Call("MSET", pairs);
  Call("NS.SET", "default", "ORDERED");
  EXPECT_THAT(Call("EVAL", "return redis.call('KRANGE', 'PREFIX', '7:2', 'LIMIT', 2)", 0),
              Is(R"(["7:2007" "7:207"])"));
  EXPECT_THAT(Call("KEYS", "7:1[0-1]*"), Is(R"(["7:1007" "7:107" "7:1107"])"));
  int calls = 0;
  EXPECT_EQ(ScanAll("7:*", calls).size(), 30);
  EXPECT_EQ(calls, 3);
  calls = 0;
  EXPECT_EQ(ScanAll("7:*", calls, [&] { Call("NS.SET", "default", "UNORDERED"); }).size(), 30);
  EXPECT_GT(calls, 100);
}

TEST_F(RecordsTest, ARangeOfKeysIsDeletedOnlyByWhoMayWriteThemAll) {
  Call("NS.SET", "default", "ORDERED");
  Call("SET", "other", 1);
  Call("ACL", "SETUSER", "narrow", "on", "nopass", "~own:*", "+@all");
  Call("AUTH", "narrow", "any");
  EXPECT_THAT(Call("KDELRANGE", "-", "+"), IsError("NOPERM"));
}

TEST_F(RecordsTest, AnUndoneTransactionLeavesTheOrderAndTheVersionsAsTheyWere) {
  Call("NS.SET", "default", "ORDERED", "MAXKEYS", 2);
  Call("MSET", "a", 1, "key", 1);
  const int64_t before = Version();
  for (const Words& command : {Words{"MULTI"}, Words{"INCR", "key"}, Words{"KDELRANGE", "-", "[a"},
                               Words{"SWAPDB", "0", "1"}, Words{"MSET", "x", "1", "y", "1"}})
    Call(command);
  ASSERT_THAT(Call("EXEC"), IsError("QUOTA"));
  EXPECT_THAT(Call("KRANGE", "-", "+"), Is(R"(["a" "key"])"));
  EXPECT_EQ(Version(), before);
}

TEST_F(RecordsTest, AVersionGrowsWithEveryChangeAndWithNothingElse) {
  EXPECT_EQ(Version(), 0);
  Call("SET", "other", 1);
  Call("COPY", "other", "key", "DB", 1);
  int64_t last = 0;
  const std::vector<Words> changes = {
      {"SET", "key", "1"},
      {"APPEND", "key", "2"},
      {"EXPIRE", "key", "100"},
      {"SWAPDB", "0", "1"},
      {"SWAPDB", "0", "1"},
      {"RENAME", "other", "key"},
      {"EVAL", "redis.call('DEL', 'key') redis.call('HSET', 'key', 'a', 1, 'b', 2)", "0"},
      {"HDELRANGE", "key", "[a", "[a"}};
  for (size_t i = 0; i < changes.size(); ++i) {
    ASSERT_FALSE(Call(changes[i]).is_error());
    EXPECT_GT(Version(), last) << changes[i][0];
    last = Version();
    Call("TOUCH", "key");
    if (i % 2 == 0) Call("SAVE");
    CutPowerAndRecover();
    EXPECT_EQ(Version(), last) << changes[i][0];
  }
  const Response within = Call("EVAL",
                               "local v = {} for i = 1, 2 do redis.call('SET', 'key', i) v[i] = "
                               "redis.call('VERSION', 'key') end return v",
                               0);
  EXPECT_LT(within.items.at(0).integer(), within.items.at(1).integer());
  Call("DEL", "key");
  EXPECT_EQ(Version(), 0);
}

TEST_F(RecordsTest, AnExpiredFieldIsAChange) {
  Call("HSET", "key", "a", 1, "b", 2);
  Call("HPEXPIRE", "key", 5, "FIELDS", 1, "a");
  const int64_t before = Version();
  clock().Advance(10ms);
  EXPECT_GT(Version(), before);
}

TEST_F(RecordsTest, AGuardAnywhereInATransactionDecidesForAllOfIt) {
  Call("SET", "key", 1);
  const auto run = [&](const std::vector<Words>& commands) {
    Call("MULTI");
    for (const Words& command : commands) Call(command);
    return Call("EXEC");
  };
  const Words guard = WordsOf("IFVERSION", "key", Version());
  EXPECT_THAT(run({{"INCR", "key"}, guard, {"IFVERSION", "missing", "0"}}), Is("[:2 +OK +OK]"));
  EXPECT_THAT(run({{"INCR", "key"}, {"SET", "other", "1"}, guard}),
              IsError("CONFLICT the key \"key\" has version"));
  EXPECT_THAT(run({{"INCR", "key"}, {"IFVERSION", "key", "soon"}}), IsError("EXECABORT"));
  EXPECT_THAT(Call("MGET", "key", "other"), Is(R"(["2" nil])"));
  EXPECT_THAT(run({{"SELECT", "1"}, {"IFVERSION", "key", "0"}}), Is("[+OK +OK]"));
  EXPECT_THAT(Call(guard), IsError("ERR IFVERSION without MULTI"));
}

TEST_F(RecordsTest, CasSwapsOnlyTheExpectedStringAndKeepsItsDeadline) {
  EXPECT_THAT(Call("CAS", "key", "", "new"), IsInteger(0));
  Call("SET", "key", "", "EX", 100);
  EXPECT_THAT(Call("CAS", "key", "other", "new"), IsInteger(0));
  EXPECT_THAT(Call("CAS", "key", "", "new"), IsInteger(1));
  CutPowerAndRecover();
  EXPECT_THAT(Call("GET", "key"), IsBulk("new"));
  EXPECT_THAT(Call("TTL", "key"), IsInteger(100));
  Call("HSET", "hash", "a", 1);
  EXPECT_THAT(Call("CAS", "hash", "a", "b"), IsError("WRONGTYPE"));
}

}  // namespace
}  // namespace cairn::test
