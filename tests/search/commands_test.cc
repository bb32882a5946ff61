#include "core/pages/memory.h"
#include "core/server/server.h"
#include "core/server/worker.h"
#include "core/store/apply.h"
#include "search_fixture.h"

namespace cairn::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class SearchTest : public SearchFixture {
 protected:
  void Attach(const std::string& id, float x, float y, const std::string& text) {
    ASSERT_THAT(Call("VSET", id, "NS", "docs", x, y), IsOk());
    ASSERT_THAT(Call("TSET", id, "NS", "docs", "TEXT", text), IsOk());
  }
  void AddThree() {
    Call("SET", "a", R"({"tier":"gold","year":2019})");
    Call("HSET", "b", "tier", "gold", "year", 2024);
    Call("SET", "c", R"({"tier":"tin","year":2024})");
    Attach("a", 1, 0, "how to rotate api keys safely");
    Attach("b", 1, 1, "Rotating a key");
    Attach("c", -1, 0, "rotation of crops and of keys, at some length");
  }
  template <typename... Options>
  Words Near(const Options&... options) {
    return IdsOf(Call("VSEARCH", "NS", "docs", options..., "VALUES", 1, 0));
  }
  template <typename... Options>
  Words Matching(const Options&... options) {
    return IdsOf(Call("TSEARCH", "NS", "docs", options..., "TEXT", "rotate", "keys"));
  }

  std::map<std::string, Vector> Fill(size_t count, size_t dimension) {
    std::map<std::string, Vector> vectors;
    for (size_t number = 0; number < count; ++number) {
      const std::string id = std::to_string(number);
      Send("SET", id, fmt::format(R"({{"n":{},"pad":"{:100}"}})", number, ""));
      Send("VSET", id, "NS", "docs", ValuesOf(vectors[id] = RandomVector(random_, dimension)));
    }
    Call("PING");
    return vectors;
  }
};

TEST_F(SearchTest, RanksByCosineByBm25AndByBoth) {
  AddThree();
  EXPECT_THAT(Call("VSEARCH", "NS", "docs", "K", 1, "VALUES", -2, 0), Is(R"(["c" "1"])"));
  EXPECT_THAT(Near(), ElementsAre("a", "b", "c"));
  EXPECT_THAT(Matching(), ElementsAre("b", "a", "c"));
  const Scores fused = ScoresOf(Call("HSEARCH", "NS", "docs", "K", 2, "TEXT", "crops", "VALUES", 1, 0));
  EXPECT_EQ(fused, (Scores{{"c", 1.0 / 63 + 1.0 / 61}, {"a", 1.0 / 61}}));
  EXPECT_THAT(Call("VSEARCH", "NS", "other", "VALUES", 1), Is("[]"));
  EXPECT_THAT(Call("DBSIZE"), IsInteger(3));
}

TEST_F(SearchTest, AFilterReadsTheRecordAsItIsNow) {
  AddThree();
  Attach("unrecorded", 1, 0, "keys");
  const std::string filter = R"(.tier == "gold" and .year > 2020)";
  EXPECT_THAT(Near("FILTER", filter), ElementsAre("b"));
  Call("SET", "a", R"({"year":2021,"tier":"g\u006fld"})");
  EXPECT_THAT(Matching("FILTER", filter), ElementsAre("b", "a"));
  Call("HPEXPIRE", "b", 10, "FIELDS", 1, "year");
  clock().Advance(11ms);
  EXPECT_THAT(Near("FILTER", filter), ElementsAre("a"));
  Call("SET", "a", R"({"year":2021,"tier":"gold)");
  EXPECT_THAT(Near("FILTER", filter), IsEmpty());
}

TEST_F(SearchTest, BadInputIsRefusedAndChangesNothing) {
  EXPECT_THAT(Call("VSET", "a", "NS", "docs", 0, 0), IsError("ERR a zero vector"));
  EXPECT_THAT(Call("INDEX.SET", "docs", "LAYOUT", "int8", "LANGUAGE", "klingon"),
              IsError("ERR the language"));
  EXPECT_THAT(Call("INDEX.LIST"), Is("[]"));
  AddThree();
  for (const char* number : {"nan", "inf", "1e39", "x", ""}) {
    EXPECT_THAT(Call("VSET", "a", "NS", "docs", 1, number), IsError("ERR a vector is"));
  }
  EXPECT_THAT(Call("VSET", "a", "NS", "docs", ValuesOf({1, NAN})), IsError("ERR FP32"));
  EXPECT_THAT(Call("VSET", "a", "NS", "docs", "FP32", "12345"), IsError("ERR FP32"));
  EXPECT_THAT(Call("VSET", "a", "NS", "docs", 1, 2, 3),
              IsError("ERR the vector has dimension 3, but the index has 2"));
  EXPECT_THAT(Call("VSET", "a", "IN", "docs", 1, 2), IsError("ERR syntax"));
  EXPECT_THAT(Call("VSET", std::string(kUnattachedPrefix) + "docs", "NS", "docs", 1, 2),
              IsError("ERR that id"));
  EXPECT_THAT(Call("VSEARCH", "NS", "docs", "VALUES", 1), IsError("ERR the vector has dimension"));
  EXPECT_THAT(Call("VSEARCH", "NS", "docs", "K", 0, "VALUES", 1, 1), IsError("ERR K"));
  EXPECT_THAT(Call("VSEARCH", "NS", "docs", "K", 1), IsError("ERR syntax"));
  EXPECT_THAT(Call("TSEARCH", "NS", "docs", "FILTER", ".a ==", "TEXT", "x"),
              IsError("ERR syntax error in FILTER"));
  EXPECT_THAT(Call("HSEARCH", "NS", "docs", "K", 1, "TEXT", "x", "y"), IsError("ERR syntax"));
  EXPECT_THAT(Call("INDEX.SET", "docs", "DIM", 3), IsError("ERR the index has dimension 2"));
  Call("SET", std::string(kUnattachedPrefix) + "docs", 1);
  Call("DEL", std::string(kUnattachedPrefix) + "docs");
  EXPECT_THAT(Near("FILTER", std::string(100'000, '(') + "1" + std::string(100'000, ')')),
              ElementsAre("a", "b", "c"));
}

TEST_F(SearchTest, AttachmentsGoWithTheirRecordHoweverItGoes) {
  AddThree();
  Attach("unrecorded", 0, 1, "keys");
  EXPECT_THAT(Call("DEL", "unrecorded"), IsInteger(0));
  Call("HDEL", "b", "tier", "year");
  Call("PEXPIRE", "a", 10);
  Call("PEXPIRE", "c", 10);
  clock().Advance(11ms);
  EXPECT_THAT(Near(), ElementsAre("unrecorded"));
  Attach("c", 1, 0, "keys");
  RunFor(1s);
  EXPECT_EQ(IndexInfo("docs", "vectors"), 2);
  CutPowerAndRecover();
  EXPECT_THAT(Matching(), ElementsAre("c", "unrecorded"));
}

TEST_F(SearchTest, EvictionTakesAttachmentsAlongAndDeletingFreesTheirMemory) {
  Configure("--save", "", "--maxmemory-policy", "allkeys-lru");
  Call("INDEX.SET", "docs", "M", 4, "EF", 4);
  const int64_t empty = DataBytes();
  Fill(400, 500);
  const int64_t full = DataBytes() - empty;
  Call("CONFIG", "SET", "maxmemory", empty + full / 2);
  RunFor(1s);
  const int64_t left = Call("DBSIZE").integer();
  EXPECT_THAT(left, testing::AllOf(testing::Gt(50), testing::Lt(250)));
  EXPECT_EQ(IndexInfo("docs", "vectors"), left);
  for (int number = 0; number < 400; ++number) Send("DEL", number);
  RunFor(1s);
  EXPECT_LT(DataBytes() - empty, full / 10);
}

TEST_F(SearchTest, NamespacesAndUsersSeeOnlyTheirOwn) {
  AddThree();
  Call("ACL", "SETUSER", "u", "on", ">p", "+@all", "~b", "%W~a", "(+get ~c)");
  Call("NS.CREATE", "t");
  Call("NS.USE", "t");
  EXPECT_THAT(Call("INDEX.LIST"), Is("[]"));
  Attach("own", 1, 0, "keys");
  EXPECT_THAT(Near(), ElementsAre("own"));
  Call("NS.USE", "default");
  ASSERT_THAT(Call("NS.DROP", "t"), IsOk());
  EXPECT_EQ(server().engine().store().FindNamespace(2 | kAnnexBit), nullptr);

  ASSERT_THAT(Call("AUTH", "u", "p"), IsOk());
  EXPECT_THAT(Near("K", 1), ElementsAre("b"));
  EXPECT_THAT(Matching(), ElementsAre("b"));
  EXPECT_THAT(IdsOf(Call("HSEARCH", "NS", "docs", "TEXT", "keys", "VALUES", 1, 0)), ElementsAre("b"));
  EXPECT_THAT(IdsOf(Call("EVAL", "return redis.call('VSEARCH', 'NS', 'docs', 'VALUES', 1, 0)", 0)),
              ElementsAre("b"));
  EXPECT_THAT(Call("VSET", "c", "NS", "docs", 1, 1), IsError("NOPERM"));
}

TEST_F(SearchTest, AQuotaCountsAttachmentsAndARefusalLeavesNoIndex) {
  Call("NS.CREATE", "t", "MAXBYTES", 1000, "MAXKEYS", 1);
  Call("NS.USE", "t");
  EXPECT_THAT(Call("VSET", "a", "NS", "docs", ValuesOf(Vector(300, 1))), IsError("QUOTA"));
  EXPECT_THAT(Call("INDEX.LIST"), Is("[]"));
  Attach("a", 1, 0, std::string(600, 'x'));
  EXPECT_THAT(Call("SET", "a", std::string(600, 'x')), IsError("QUOTA"));
  EXPECT_THAT(Call("TDEL", "a", "NS", "docs"), IsInteger(1));
  EXPECT_THAT(Call("SET", "a", std::string(600, 'x')), IsOk());
}

TEST_F(SearchTest, SettingsRebuildTheIndexAndLast) {
  Call("TSET", "a", "NS", "docs", "TEXT", "Häuser");
  Call("INDEX.SET", "second");
  EXPECT_THAT(Call("TSEARCH", "NS", "docs", "TEXT", "Haus"), Is("[]"));
  ASSERT_THAT(Call("INDEX.SET", "docs", "LANGUAGE", "German", "LAYOUT", "int8", "M", 8), IsOk());
  EXPECT_THAT(IdsOf(Call("TSEARCH", "NS", "docs", "TEXT", "Haus")), ElementsAre("a"));
  Restart();
  EXPECT_THAT(Call("INDEX.INFO", "docs").ToString(),
              testing::StartsWith(R"(["layout" "int8" "language" "german")"));
  EXPECT_THAT(Call("INDEX.LIST"), Is(R"(["docs" "second"])"));
  EXPECT_THAT(Call("INDEX.DROP", "docs"), IsInteger(1));
  EXPECT_THAT(Call("INDEX.DROP", "docs"), IsInteger(0));
  EXPECT_THAT(Call("INDEX.INFO", "docs"), IsError("ERR no such index"));
  EXPECT_THAT(Call("TDEL", "a", "NS", "docs"), IsInteger(0));
}

TEST_F(SearchTest, AfterARestartASearchWaitsForTheWholeIndexAndOtherCommandsDoNot) {
  Call("INDEX.SET", "docs", "M", 4, "EF", 4);
  Fill(300, 3);
  for (int number = 0; number < 300; ++number)
    Send("VADD", "set", ValuesOf(RandomVector(random_, 3)), number, "M", 4, "EF", 4);
  Call("SAVE");
  CutPowerAndRecover();
  TestClient& searcher = Connect();
  const PendingReply attached = searcher.Send("VSEARCH", "NS", "docs", "K", 1000, "VALUES", 1, 1, 1);
  const PendingReply similar = searcher.Send("VSIM", "set", "ELE", 0, "COUNT", 1000);
  EXPECT_THAT(Call("EXISTS", 0), IsInteger(1));
  EXPECT_EQ(searcher.Await(similar).items.size(), 300);
  EXPECT_EQ(IdsOf(attached.get()).size(), 300);
}

TEST_F(SearchTest, ASearchShowsNoChangeThatIsNotYetDurable) {
  AddThree();
  disk().HoldSyncs();
  Send("VSET", "d", "NS", "docs", 1, 0);
  RunUntilIdle();
  const PendingReply search = Connect().Send("VSEARCH", "NS", "docs", "VALUES", 1, 0);
  RunUntilIdle();
  EXPECT_FALSE(search.ready());
}

TEST_F(SearchTest, AQuantisedIndexKeepsFullVectorsOnDiskAndScoresByThem) {
  Call("INDEX.SET", "docs", "LAYOUT", "pq", "M", 4, "EF", 4);
  const int64_t empty = DataBytes();
  const std::map<std::string, Vector> vectors = Fill(200, 1000);
  for (int round = 0; round < 2; ++round) {
    RunFor(1s);
    EXPECT_LT(DataBytes() - empty, 200 * 1000 * sizeof(float) * 3 / 4);
    const Vector query = RandomVector(random_, 1000);
    const Scores truth = Cosines(vectors, query);
    const Response reply = Call("VSEARCH", "NS", "docs", ValuesOf(query));
    EXPECT_EQ(IdsOf(reply), Best(truth, 10));
    for (const auto& [id, score] : ScoresOf(reply)) EXPECT_NEAR(score, truth.at(id), 1e-6);
    EXPECT_EQ(server().worker(0).transaction().pager().reads_on_the_spot() +
                  server().worker(1).transaction().pager().reads_on_the_spot(),
              0);
  }
}

TEST_F(SearchTest, ARareFilterOverRecordsOnDiskStillGivesAllThatAreWanted) {
  Call("INDEX.SET", "docs", "M", 4, "EF", 4);
  const std::map<std::string, Vector> vectors = Fill(2000, 3);
  Call("CONFIG", "SET", "maxmemory", 1);
  RunFor(1s);
  Call("CONFIG", "SET", "maxmemory", 0);
  ASSERT_TRUE(server().engine().store().has_cold_values());
  EXPECT_THAT(
      IdsOf(Call("VSEARCH", "NS", "docs", "K", 2, "FILTER", ".n % 1000 == 7", ValuesOf(vectors.at("1007")))),
      ElementsAre("1007", "7"));
}

TEST_F(SearchTest, AVectorSetSurvivesDumpAndRestore) {
  for (const std::string coding : {"Q8", "NOQUANT", "BIN"}) {
    Call("DEL", "set");
    for (int number = 0; number < 300; ++number) {
      Send("VADD", "set", "REDUCE", 6, ValuesOf(RandomVector(random_, 9)), number, coding, "M", 4, "EF", 4,
           "SETATTR", number % 2 == 0 ? "" : "{}");
    }
    ASSERT_THAT(Call("RESTORE", "copy", 0, Call("DUMP", "set").text, "REPLACE"), IsOk());
    const Words query = WordsOf(ValuesOf(RandomVector(random_, 9)), "COUNT", 300, "WITHSCORES", "FILTER", 1);
    const Scores scores = ScoresOf(Call("VSIM", "copy", query));
    EXPECT_EQ(scores.size(), 150);
    EXPECT_EQ(scores, ScoresOf(Call("VSIM", "set", query)));
    EXPECT_EQ(Call("VEMB", "copy", 7, "RAW"), Call("VEMB", "set", 7, "RAW"));
  }
}

// As on a replica, which is given each change to the annex as a record of its own.
TEST_F(SearchTest, ReplayedRecordsReachTheIndexes) {
  AddThree();
  Workplace& place = server().worker(0).workplace();
  const std::string vector = ValuesOf({2, 0})[1];
  const KeyspaceId annex = AnnexOf(0);
  for (Record record : std::vector<Record>{
           {.op = Op::kDelete, .key = "a"},
           {.op = Op::kDelete, .keyspace = annex, .key = "a"},
           {.op = Op::kPutItem, .keyspace = annex, .key = "c", .name = "vdocs", .value = vector},
           {.op = Op::kEraseItem, .keyspace = annex, .key = "b", .name = "tdocs"}}) {
    ASSERT_TRUE(place.transaction.locks().TryLockAll(/*starving=*/false));
    record.version = place.transaction.store().LatestVersion() + 1;
    EXPECT_TRUE(Apply(place.transaction, record, place.transaction.Hash(record.key).hash));
    place.finish();
  }
  EXPECT_THAT(Near(), ElementsAre("c", "b"));
  EXPECT_THAT(Matching(), ElementsAre("c"));
}

}  // namespace
}  // namespace cairn::test
