// Staying within memory and disk, and finding damage.
#include "core/pages/memory.h"
#include "core/server/server.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

class SpaceTest : public ServerTest {
 protected:
  static constexpr size_t kValueBytes = 2000;

  static std::string ValueOf(int key) { return Noise(kValueBytes, key); }
  // Returns how many were stored before the first refusal.
  int Load(int count, const Words& options = {}) {
    for (int key = 0; key < count; ++key) {
      refusal_ = Call("SET", key, ValueOf(key), options);
      if (refusal_.text != "OK") return key;
    }
    return count;
  }
  void FlipBitOf(const std::string& value) {
    for (const std::string& path : disk().Paths()) {
      const size_t found = disk().Contents(path).find(value.substr(0, 16));
      if (found != std::string::npos && !path.ends_with(".rdb")) return disk().FlipBit(path, found);
    }
    FAIL() << "the value is in no file";
  }

  Response refusal_;
};

class EvictionTest : public SpaceTest, public testing::WithParamInterface<std::string> {};

TEST_P(EvictionTest, KeepsWithinMaxmemoryAndEvictsOnlyWhatThePolicyAllows) {
  Configure("--maxmemory", "300kb", "--maxmemory-policy", GetParam());
  const bool only_volatile = GetParam().starts_with("volatile");
  for (int key = 0; key < 20; ++key) Call("SET", "lasting" + std::to_string(key), ValueOf(key));
  ASSERT_EQ(Load(600, {"EX", "1000"}), 600) << refusal_;
  EXPECT_LE(DataBytes(), 310 << 10);
  const int64_t kept = Call("DBSIZE").integer();
  EXPECT_THAT(kept, testing::AllOf(testing::Gt(80), testing::Lt(160)));
  CutPowerAndRecover();
  EXPECT_LE(Call("DBSIZE").integer(), kept);
  if (!only_volatile) return;
  EXPECT_LT(Load(600), 600);
  EXPECT_THAT(refusal_, IsError("OOM"));
  EXPECT_EQ(Call("KEYS", "lasting*").items.size(), 20U);
}

INSTANTIATE_TEST_SUITE_P(Policies, EvictionTest,
                         testing::Values("allkeys-lru", "allkeys-lfu", "allkeys-lrm", "allkeys-random",
                                         "volatile-lru", "volatile-lfu", "volatile-lrm", "volatile-random",
                                         "volatile-ttl"));

TEST_F(SpaceTest, AScanDoesNotFlushKeysThatAreInUse) {
  Configure("--save", "", "--maxmemory", "400kb", "--maxmemory-policy", "allkeys-lru");
  Words hot;
  for (int key = 0; key < 20; ++key) Call("SET", hot.emplace_back("hot" + std::to_string(key)), ValueOf(key));
  for (int use = 0; use < 5; ++use) Call("MGET", hot);
  Load(500);
  EXPECT_THAT(Call("EXISTS", hot), IsInteger(20));
}

TEST_F(SpaceTest, WithoutEvictionValuesMoveToDiskAndAllStayReadable) {
  Configure("--maxmemory", "200kb");
  ASSERT_EQ(Load(500), 500) << refusal_;
  for (int field = 0; field < 1000; ++field) Send("HSET", "large", field, ValueOf(field));
  EXPECT_THAT(Call("HLEN", "large"), IsInteger(1000));
  for (int key = 0; key < 500; key += 7) {
    ASSERT_THAT(Call("GET", key), IsBulk(ValueOf(key)));
    ASSERT_THAT(Call("HGET", "large", key), IsBulk(ValueOf(key)));
  }
  EXPECT_LE(DataBytes(), 210 << 10);
}

TEST_F(SpaceTest, PagesReadBackBehindTheHandAreNoReasonToRefuseAWrite) {
  Configure("--maxmemory", "200kb");
  for (int key = 0; key < 8; ++key) {
    for (int field = 0; field < 120; ++field) Send("HSET", key, field, ValueOf(field));
  }
  for (int key = 0; key < 1000; ++key) Send("SET", "small" + std::to_string(key), "value");
  for (int round = 0; round < 200; ++round) {
    Words fields;
    for (int field = 0; field < 40 + round * 7 % 80; ++field) fields.push_back(std::to_string(field));
    Call("HMGET", round * 5 % 8, fields);
    ASSERT_THAT(Call("SET", "small0", round), IsOk()) << round;
  }
}

TEST_F(SpaceTest, ANamespaceAtItsCapReclaimsAnExpiredHashThatIsOnDisk) {
  Call("HSETEX", "hash", "PX", 5000, "FIELDS", 1, "field", ValueOf(0));
  Call("CONFIG", "SET", "maxmemory", 1);
  RunFor(300ms);
  ASSERT_EQ(Info("spilled_values"), 1);
  Call("CONFIG", "SET", "maxmemory", 0);
  server().engine().store().SetLimits(*server().default_namespace(), {.max_keys = 1});
  clock().SetWall(clock().Wall() + 10s);
  EXPECT_THAT(Call("SET", "key", "value"), IsOk());
}

TEST_F(SpaceTest, WithoutEvictionOrFilesGrowthIsRefused) {
  Configure("--save", "", "--maxmemory", "200kb");
  EXPECT_LT(Load(500), 110);
  EXPECT_THAT(refusal_, IsError("OOM"));
  EXPECT_THAT(Call("DEL", 0, 1, 2), IsInteger(3));
  EXPECT_THAT(Call("SET", "key", "value"), IsOk());
  EXPECT_THAT(disk().Paths(), testing::IsEmpty());
}

TEST_F(SpaceTest, WithMaxdiskACacheExtendsToTheDiskAndStaysWithinIt) {
  Configure("--maxmemory", "200kb", "--maxmemory-policy", "allkeys-lru", "--maxdisk", "3mb");
  for (int key = 0; key < 2000; ++key) {
    ASSERT_THAT(Call("SET", key, ValueOf(key)), IsOk()) << key;
    ASSERT_LE(disk().used(), 3 << 20) << key;
  }
  EXPECT_GT(Call("DBSIZE").integer(), 300);
}

TEST_F(SpaceTest, AFullDiskRefusesGrowthServesTheRestAndRecovers) {
  constexpr uint64_t kCapacity = 4 << 20;
  disk().set_capacity(kCapacity);
  const int stored = Load(3000);
  EXPECT_THAT(refusal_, IsError("DISKFULL"));
  EXPECT_GT(stored * kValueBytes, kCapacity / 2);
  for (int restart = 0; restart < 3; ++restart) {
    EXPECT_THAT(Call("GET", 100), IsBulk(ValueOf(100)));
    EXPECT_THAT(Call("DEL", restart), IsInteger(1));
    CutPowerAndRecover();
  }
  EXPECT_THAT(Call("DBSIZE"), IsInteger(stored - 3));
  EXPECT_THAT(Call("FLUSHDB"), IsOk());
  EXPECT_EQ(Load(300), 300) << refusal_;
}

TEST_F(SpaceTest, RestartsOnAFullDiskDoNotUseUpItsLastRoom) {
  disk().set_capacity(2 << 20);
  const int stored = Load(3000);
  for (int restart = 0; restart < 40; ++restart) KillAndRecover();
  EXPECT_THAT(Call("DBSIZE"), IsInteger(stored));
  EXPECT_THAT(Call("FLUSHDB"), IsOk());
}

TEST_F(SpaceTest, ADiskThatSomethingElseFillsTakesWritesAgainOnceThereIsRoom) {
  Load(50);
  RunFor(1s);
  disk().Fill();
  RunFor(1s);
  EXPECT_THAT(Call("SET", "key", "value"), IsError("DISKFULL"));
  EXPECT_THAT(Call("DEL", 0), IsInteger(1));
  KillAndRecover();
  EXPECT_THAT(Call("GET", 1), IsBulk(ValueOf(1)));
  disk().Unfill();
  RunFor(1s);
  EXPECT_THAT(Call("SET", "key", "value"), IsOk());
}

TEST_F(SpaceTest, ACheckpointWithNoRoomDoesNotKeepFlushdbFromFreeingTheDisk) {
  Configure("--checkpoint-min-log-size", "100mb");
  for (int key = 0; key < 8000; ++key) Send("SET", key, Noise(200, key));
  ASSERT_THAT(Call("SAVE"), IsOk());
  RunFor(3s);
  disk().Fill();
  EXPECT_THAT(Call("SAVE"), IsError("DISKFULL"));
  EXPECT_THAT(Call("FLUSHDB"), IsOk());
  RunFor(3s);
  EXPECT_THAT(Call("SET", "key", "value"), IsOk());
  CutPowerAndRecover();
  EXPECT_THAT(Call("DBSIZE"), IsInteger(1));
}

TEST_F(SpaceTest, AnIdleServerGivesBackTheRoomOfDeletedAndExpiredData) {
  Configure("--checkpoint-min-log-size", "1mb");
  Load(1000);
  Call("BGREWRITEAOF");
  RunFor(1s);
  const uint64_t full = disk().used();
  for (int key = 0; key < 1000; ++key) {
    if (key % 10 != 0) key % 2 == 0 ? Send("DEL", key) : Send("EXPIRE", key, 2);
  }
  RunFor(10s);
  EXPECT_LT(disk().used(), full / 3);
  CutPowerAndRecover();
  EXPECT_THAT(Call("GET", 990), IsBulk(ValueOf(990)));
}

TEST_F(SpaceTest, TheScrubMendsFromMemoryWhatIsDamagedOnDisk) {
  Configure("--scrub-interval", 5);
  Load(50);
  Call("SAVE");
  FlipBitOf(ValueOf(7));
  RunFor(8s);
  EXPECT_GT(Info("scrub_mended"), 0);
  CutPowerAndRecover();
  EXPECT_THAT(Call("GET", 7), IsBulk(ValueOf(7)));
}

TEST_F(SpaceTest, ADamagedColdValueIsReportedAndNeverWrongOrMissing) {
  Configure("--scrub-interval", 5);
  Load(50);
  Call("SAVE");
  FlipBitOf(ValueOf(7));
  Restart();
  RunFor(8s);
  EXPECT_GT(Info("scrub_lost"), 0);
  EXPECT_THAT(Call("GET", 7), IsError("IOERR"));
  EXPECT_THAT(Call("EXISTS", 7), IsInteger(1));
  EXPECT_THAT(Call("GET", 30), IsBulk(ValueOf(30)));
  EXPECT_THAT(Call("SET", 7, "anew"), IsOk());
  EXPECT_THAT(Call("GET", 7), IsBulk("anew"));
}

}  // namespace
}  // namespace cairn::test
