#include "persistence/block.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

using io::sim::Fault;
using DurabilityTest = ServerTest;

TEST_F(DurabilityTest, AcknowledgedIncrementSurvivesPowerLoss) {
  ASSERT_THAT(Call("INCRBY", "stones", 7), IsInteger(7));
  CutPowerAndRecover();
  EXPECT_THAT(Call("GET", "stones"), IsBulk("7"));
}

TEST_F(DurabilityTest, RepliesWaitForTheSyncOfWhatTheyWroteOrRead) {
  Call("MSET", "changed", "old", "deleted", "old");
  disk().HoldSyncs();
  const PendingReply write = Send("SET", "changed", "new");
  Send("DEL", "deleted");
  RunUntilIdle();
  const PendingReply read = Connect().Send("GET", "changed");
  const PendingReply miss = Connect().Send("EXISTS", "deleted");
  const PendingReply count = Connect().Send("DBSIZE");
  RunUntilIdle();
  EXPECT_FALSE(write.ready() || read.ready() || miss.ready() || count.ready());

  disk().HoldSyncs(false);
  RunUntilIdle();
  EXPECT_THAT(write.get(), IsOk());
  EXPECT_THAT(read.get(), IsBulk("new"));
  EXPECT_THAT(miss.get(), IsInteger(0));
  EXPECT_THAT(count.get(), IsInteger(1));
}

TEST_F(DurabilityTest, AReadOfDurableDataDoesNotWaitForOthersWrites) {
  Call("SET", "settled", "1");
  disk().HoldSyncs();
  const PendingReply write = Send("SET", "other", "2");
  RunUntilIdle();
  EXPECT_THAT(Connect().Call("GET", "settled"), IsBulk("1"));
  EXPECT_FALSE(write.ready());
}

TEST_F(DurabilityTest, AWriteThatIsPipelinedBeforePsyncWaitsForItsSync) {
  ASSERT_THAT(Call("REPLCONF", "cairn-format", std::to_string(persistence::kFormatVersion)), IsOk());
  disk().HoldSyncs();
  const PendingReply write = Send("SET", "k", "v");
  Send("PSYNC", "0:0:0", "0");
  RunUntilIdle();
  EXPECT_FALSE(write.ready());
  client().Close();
  disk().HoldSyncs(false);
  RunUntilIdle();
}

TEST_F(DurabilityTest, ABlockedClientGetsOnlyWhatIsDurable) {
  const PendingReply pop = Connect().Send("BLPOP", "jobs", 0);
  RunUntilIdle();
  disk().HoldSyncs();
  Send("RPUSH", "jobs", "a", "b");
  RunUntilIdle();
  EXPECT_FALSE(pop.ready());
  disk().HoldSyncs(false);
  RunUntilIdle();
  EXPECT_THAT(pop.get(), Is(R"(["jobs" "a"])"));
  CutPowerAndRecover();
  EXPECT_THAT(Call("LRANGE", "jobs", 0, -1), Is(R"(["b"])"));
}

TEST_F(DurabilityTest, AFailedWriteOrSyncAbortsAndAcknowledgesNothingMore) {
  for (const Fault fault : {Fault::kFailedWrite, Fault::kFailedSync}) {
    ASSERT_THAT(Call("SET", "kept", "1"), IsOk());
    RunFor(1s);
    disk().Arm(fault, 0);
    const PendingReply failed = Send("SET", "lost", "1");
    RunUntilIdle();
    EXPECT_FALSE(machine().abort_reason().ok());
    const PendingReply later = Connect().Send("SET", "later", "1");
    RunFor(2s);
    EXPECT_FALSE(failed.ready() || later.ready());
    KillAndRecover();
    EXPECT_THAT(Call("MGET", "kept", "later"), Is(R"(["1" nil])"));
  }
}

TEST_F(DurabilityTest, EverysecLosesNothingToAKillAndAtMostASecondToAPowerCut) {
  Configure("--appendfsync", "everysec");
  Call("SET", "a", "1");
  KillAndRecover();
  EXPECT_THAT(Call("GET", "a"), IsBulk("1"));
  for (int round = 0; round < 8; ++round) {
    Call("SET", "b", round);
    RunFor(1200ms);
    CutPowerAndRecover();
    EXPECT_THAT(Call("GET", "b"), IsBulk(std::to_string(round)));
  }
}

TEST_F(DurabilityTest, DeadlinesStayAbsoluteAndNothingExpiredReturns) {
  Call("SET", "brief", "1", "PX", 1000);
  Call("SET", "long", "1", "PX", 9000);
  Call("HSETEX", "hash", "PX", 1000, "FIELDS", 1, "field", "1");
  Call("SAVE");
  machine().CutPower();
  clock().Advance(5s);
  ASSERT_EQ(machine().Start(), absl::OkStatus());
  EXPECT_THAT(Call("PTTL", "long"), IsInteger(4000));
  RunFor(1s);
  EXPECT_THAT(Call("DBSIZE"), IsInteger(1));

  clock().SetWall(io::sim::Clock::kStart);
  CutPowerAndRecover();
  EXPECT_THAT(Call("KEYS", "*"), Is(R"(["long"])"));
}

}  // namespace
}  // namespace cairn::test
