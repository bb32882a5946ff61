// Replicas on the simulated disk and network.
#include "tests/sim/crash/cluster.h"
#include "tests/sim/crash/workload.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

void ExpectSameData(Cluster& cluster, size_t primary) {
  ASSERT_TRUE(cluster.Converge(primary));
  const absl::StatusOr<State> expected = cluster.StateOf(primary);
  ASSERT_TRUE(expected.ok()) << expected.status();
  for (size_t node = 0; node < cluster.size(); ++node) {
    const absl::StatusOr<State> found = cluster.StateOf(node);
    ASSERT_TRUE(found.ok()) << found.status();
    EXPECT_EQ(Difference(*found, *expected), "") << "node " << node;
  }
}

// Three nodes under writes and faults, with the test in Sentinel's place.
class Campaign {
 public:
  explicit Campaign(uint64_t seed)
      : random_(seed),
        workload_(seed),
        cluster_(seed, 3,
                 WordsOf("--replica-acks", 1, "--replica-acks-timeout", 1000, "--repl-timeout", 3,
                         "--checkpoint-min-log-size", "64kb", "--appendfsync",
                         random_.Pick({"always", "always", "everysec"}), "--maxmemory",
                         random_.Pick({"0", "0", "1500kb"}))) {
    cluster_.Follow(1, 0);
    cluster_.Follow(2, 0);
  }

  void Run() {
    for (unsigned round = 0; round < 8; ++round) {
      cluster_.RunUntil([&] { return cluster_.Info(primary_, "slave0").find("online") != std::string::npos; },
                        3s);
      Write();
      Strike();
    }
    ExpectSameData(cluster_, primary_);
    for (const auto& [name, reply] : ledger_) {
      if (reply.get().text != "OK") continue;
      ++acknowledged_;
      EXPECT_THAT(Ledger("GET", name), IsBulk(name));
    }
    // What a replica has made durable is what it held.
    const size_t replica = Other();
    cluster_.RunFor(2s);
    cluster_[replica].CutPower();
    cluster_.Start(replica);
    ExpectSameData(cluster_, primary_);
  }
  size_t acknowledged() const { return acknowledged_; }

 private:
  size_t Other() { return (primary_ + random_.Between(1, 2)) % 3; }
  Response Ledger(const std::string& verb, const std::string& name) {
    cluster_.Call(primary_, "SELECT", 5);
    return cluster_.Call(primary_, verb, name);
  }

  void Write() {
    TestClient* const writers[] = {&cluster_[primary_].Connect(), &cluster_[primary_].Connect(),
                                   &cluster_[primary_].Connect()};
    writers[1]->Send("SELECT", 1);
    writers[2]->Send("SELECT", 5);
    for (uint64_t left = random_.Between(5, 40); left > 0; --left) {
      TestClient& writer = *writers[random_.Below(2)];
      for (const Words& command : workload_.Next()) writer.Send(command);
      const std::string name = std::to_string(ledger_.size());
      ledger_.emplace_back(name, writers[2]->Send("SET", name, name));
      if (const size_t node = Other(); cluster_[node].running()) cluster_.client(node).Send(workload_.Read());
      if (const size_t node = random_.Below(45); node < 3 && cluster_[node].running())
        cluster_.client(node).Send("BGREWRITEAOF");
      random_.OneIn(10) ? cluster_.RunFor(100ms) : cluster_.Stir();
    }
  }

  void Crash(size_t node) {
    random_.OneIn(2) ? cluster_[node].Kill() : cluster_[node].CutPower();
    cluster_.Disconnect(node);
  }

  void Strike() {
    switch (const size_t replica = Other(); random_.Below(6)) {
      case 0: return cluster_.Disconnect(random_.Below(3));
      case 1:
        Crash(replica);
        Write();
        return cluster_.Start(replica);
      case 2:
        cluster_.Isolate(replica, true);
        Write();
        cluster_.RunFor(random_.Pick({100ms, 5000ms}));
        return cluster_.Isolate(replica, false);
      case 3:
        cluster_[primary_].Kill();
        cluster_.Disconnect(primary_);
        return cluster_.Start(primary_);
      default: return FailOver(/*is_dead=*/random_.OneIn(2));
    }
  }

  void FailOver(bool is_dead) {
    const size_t old = primary_;
    is_dead ? Crash(old) : cluster_.Isolate(old, true);
    if (!is_dead) Write();
    cluster_.RunFor(100ms);
    const auto offset = [&](size_t node) { return std::stoull(cluster_.Info(node, "slave_repl_offset")); };
    const size_t first = (old + 1) % 3;
    const size_t second = (old + 2) % 3;
    primary_ = offset(first) >= offset(second) ? first : second;
    cluster_.Promote(primary_);
    cluster_.Follow(3 - old - primary_, primary_);
    cluster_.Follow(old, primary_);
    is_dead ? cluster_.Start(old) : cluster_.Isolate(old, false);
  }

  io::sim::Random random_;
  Workload workload_;
  Cluster cluster_;
  size_t primary_ = 0;
  std::vector<std::pair<std::string, PendingReply>> ledger_;
  size_t acknowledged_ = 0;
};

// REPLICATION_SEEDS asks for more.
TEST(ReplicationCampaign, LosesNothingAcknowledgedAndEndsWithEqualNodes) {
  const char* const wanted = std::getenv("REPLICATION_SEEDS");
  const uint64_t seeds = wanted == nullptr ? 12 : std::stoull(wanted);
  size_t acknowledged = 0;
  for (uint64_t seed = 1; seed <= seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Campaign campaign(seed);
    campaign.Run();
    acknowledged += campaign.acknowledged();
  }
  EXPECT_GT(acknowledged, 20 * seeds);
}

class ReplicaTest : public testing::Test {
 protected:
  template <typename... Parts>
  Response Call(size_t node, const Parts&... parts) {
    return cluster_.Call(node, parts...);
  }
  void AttachBoth() {
    cluster_.Follow(1, 0);
    cluster_.Follow(2, 0);
    Converge(0);
  }
  void Converge(size_t primary) { ExpectSameData(cluster_, primary); }
  // Snapshots and resumptions.
  std::string Syncs(size_t node) {
    return cluster_.Info(node, "sync_full") + ' ' + cluster_.Info(node, "sync_partial_ok");
  }

  Cluster cluster_{/*seed=*/1, /*nodes=*/3, {}};
};

TEST_F(ReplicaTest, NamespacesUsersFunctionsAndVersionsFollowInASnapshotAndInTheLog) {
  const auto define = [&](const std::string& name) {
    Call(0, "NS.CREATE", name, "MAXKEYS", 2, "ORDERED");
    Call(0, "ACL", "SETUSER", name, "on", ">secret", "~*", "+@all", "namespace:" + name);
    Call(0, "NS.USE", name);
    Call(0, "MSET", "b", name, "a", 1);
    Call(0, "SWAPDB", 0, 1);
    Call(0, "SWAPDB", 0, 1);
    Call(0, "FUNCTION", "LOAD",
         "#!lua name=l\nredis.register_function{function_name='f', callback=function() return '" + name +
             "' end, flags={'no-writes'}}");
    return Call(0, "VERSION", "a");
  };
  const std::map<std::string, Response> before = {{"early", define("early")}};
  AttachBoth();
  std::map<std::string, Response> versions = before;
  versions["late"] = define("late");
  Converge(0);
  for (const auto& [name, version] : versions) {
    cluster_.client(1).Close();
    cluster_.RunFor(100ms);
    ASSERT_THAT(Call(1, "AUTH", name, "secret"), IsOk());
    EXPECT_THAT(Call(1, "KRANGE", "-", "+"), Is(R"(["a" "b"])"));
    EXPECT_THAT(Call(1, "FCALL", "f", 0), IsBulk(name));
    EXPECT_EQ(Call(1, "VERSION", "a"), version);
  }
  Call(0, "NS.DROP", "late");
  Converge(0);
  EXPECT_THAT(Call(2, "NS.LIST"), Is(R"(["default" "early"])"));
  EXPECT_THAT(Call(2, "AUTH", "late", "secret"), IsError("WRONGPASS"));

  cluster_.Promote(2);
  Call(2, "NS.USE", "early");
  EXPECT_THAT(Call(2, "SET", "third", 1), IsError("QUOTA"));
  EXPECT_THAT(Call(2, "SET", "a", 2), IsOk());
  EXPECT_GT(Call(2, "VERSION", "a").integer(), versions["early"].integer());
}

TEST_F(ReplicaTest, ASnapshotOfAnotherStoreGivesNoTenantAnothersData) {
  Call(0, "NS.CREATE", "theirs");
  Call(0, "NS.USE", "theirs");
  Call(0, "SET", "secret", 1);
  Call(1, "NS.CREATE", "ours");
  TestClient& tenant = cluster_[1].Connect();
  ASSERT_THAT(tenant.Call("NS.USE", "ours"), IsOk());
  AttachBoth();
  EXPECT_TRUE(tenant.closed());
  EXPECT_THAT(Call(1, "NS.LIST"), Is(R"(["default" "theirs"])"));
}

TEST_F(ReplicaTest, ANamespaceThatASnapshotReplacesTakesNoLibraryOfTheNewOneAlong) {
  for (const size_t node : {0, 1}) {
    Call(node, "NS.CREATE", node == 0 ? "theirs" : "ours");
    Call(node, "NS.USE", node == 0 ? "theirs" : "ours");
    Call(node, "FUNCTION", "LOAD",
         fmt::format("#!lua name=l\nredis.register_function('f', function() return {} end)", node));
  }
  AttachBoth();
  cluster_.Promote(1);
  cluster_[1].Kill();
  cluster_.Disconnect(1);
  cluster_.Start(1);
  Call(1, "NS.USE", "theirs");
  EXPECT_THAT(Call(1, "FCALL", "f", 0), IsInteger(0));
}

TEST_F(ReplicaTest, MessagesReachAChainOfReplicasInTheirNamespaceAndAfterEarlierWrites) {
  Call(0, "NS.CREATE", "shop");
  cluster_.Follow(1, 0);
  cluster_.Follow(2, 1);
  Converge(0);
  TestClient& stranger = cluster_[2].Connect();
  TestClient& listener = cluster_[2].Connect();
  stranger.Call("PSUBSCRIBE", "*");
  listener.Call("NS.USE", "shop");
  listener.Call("SUBSCRIBE", "news");
  listener.Call("SSUBSCRIBE", "local");
  for (const size_t node : {0, 1, 2}) Call(node, "NS.USE", "shop");
  Call(1, "PUBLISH", "news", "stays on the replica");

  cluster_[0].disk().HoldSyncs();
  cluster_.client(0).Send("SET", "weather", "rain");
  cluster_.client(0).Send("PUBLISH", "news", "look");
  cluster_.client(0).Send("EVAL", "return redis.call('SPUBLISH', 'local', 'again')", 0);
  cluster_.RunFor(500ms);
  EXPECT_THAT(listener.TakeUnexpected(), testing::IsEmpty());
  cluster_[0].disk().HoldSyncs(false);
  const PendingReply first = listener.Expect();
  ASSERT_TRUE(cluster_.RunUntil([&] { return first.ready(); }));
  EXPECT_THAT(cluster_[2].Connect().Call("EXISTS", "weather"), IsInteger(0));
  EXPECT_THAT(cluster_.client(2).Call("GET", "weather"), IsBulk("rain"));
  EXPECT_THAT(first.get(), Is(R"(["message" "news" "look"])"));
  cluster_.RunFor(500ms);
  EXPECT_THAT(listener.TakeUnexpected(), testing::ElementsAre(Is(R"(["smessage" "local" "again"])")));
  EXPECT_THAT(stranger.TakeUnexpected(), testing::IsEmpty());

  Call(0, "NS.USE", "default");
  ASSERT_THAT(Call(0, "NS.DROP", "shop"), IsOk());
  Converge(0);
}

TEST_F(ReplicaTest, AReplicaThatFallsFarBehindMissesMessagesAndNoData) {
  AttachBoth();
  TestClient& listener = cluster_[1].Connect();
  listener.Call("SUBSCRIBE", "news");
  cluster_.Isolate(1, true);
  for (int i = 0; i < 40; ++i) {
    Call(0, "PUBLISH", "news", std::string(512 << 10, 'x'));
    cluster_.RunFor(50ms);
  }
  Call(0, "SET", "after", 1);
  cluster_.Isolate(1, false);
  Converge(0);
  EXPECT_THAT(listener.TakeUnexpected().size(), testing::AllOf(testing::Ge(16), testing::Lt(25)));
}

TEST_F(ReplicaTest, RefusesEveryKindOfWrite) {
  AttachBoth();
  EXPECT_THAT(Call(1, "SET", "a", 1), IsError("READONLY"));
  EXPECT_THAT(Call(1, "EVAL", "return redis.call('DEL', 'a')", 0), IsError("READONLY"));
  EXPECT_THAT(Call(1, "ACL", "SETUSER", "someone"), IsError("READONLY"));
  EXPECT_THAT(Call(1, "NS.CREATE", "some"), IsError("READONLY"));
  Call(1, "MULTI");
  EXPECT_THAT(Call(1, "INCR", "a"), IsError("READONLY"));
  EXPECT_THAT(Call(1, "EXEC"), IsError("EXECABORT"));
}

TEST_F(ReplicaTest, HidesWhatHasExpiredButLeavesTheDeletingToThePrimary) {
  Call(0, "SET", "key", 1, "PX", 3000);
  Call(0, "HSET", "hash", "brief", 1, "lasting", 2);
  Call(0, "HPEXPIRE", "hash", 3000, "FIELDS", 1, "brief");
  Call(0, "PFADD", "sketch", "a", "b");
  AttachBoth();
  cluster_.Isolate(1, true);
  Call(0, "PERSIST", "key");
  Call(0, "HPERSIST", "hash", "FIELDS", 1, "brief");
  cluster_.RunFor(4s);
  EXPECT_THAT(Call(1, "GET", "key"), IsNull());
  EXPECT_THAT(Call(1, "HGETALL", "hash"), Is(R"(["lasting" "2"])"));
  EXPECT_THAT(Call(1, "PFCOUNT", "sketch"), IsInteger(2));
  cluster_.Isolate(1, false);
  Converge(0);
  EXPECT_THAT(Call(1, "GET", "key"), IsBulk("1"));
  EXPECT_EQ(Syncs(0), "2 0");
}

TEST_F(ReplicaTest, ResumesFromTheLogAfterCheckpointsRestartsAndAPromotion) {
  Call(0, "SET", "first", 1);
  AttachBoth();
  cluster_[1].CutPower();
  cluster_.Disconnect(1);
  for (int i = 0; i < 100; ++i) Call(0, "SET", "large", Noise(5000, i));
  Call(0, "SAVE");
  ASSERT_TRUE(cluster_[0].Stop().ok());
  cluster_.Disconnect(0);
  cluster_.Start(0);
  cluster_.Start(1);
  Converge(0);
  EXPECT_EQ(Syncs(0), "0 2");

  cluster_.Isolate(2, true);
  for (int i = 0; i < 5; ++i) Call(0, "INCR", "missed");
  cluster_.RunFor(200ms);
  cluster_.Promote(1);
  Call(1, "SET", "after", 1);
  cluster_.Disconnect(2);
  cluster_.Isolate(2, false);
  cluster_.Follow(0, 1);
  cluster_.Follow(2, 1);
  Converge(1);
  EXPECT_EQ(Syncs(1), "0 2");
}

TEST_F(ReplicaTest, ADivergedTailIsReplaced) {
  AttachBoth();
  cluster_.Promote(1);
  Call(0, "SET", "diverged", 1);
  Call(1, "SET", "kept", 1);
  cluster_.Follow(0, 1);
  // The third follows the old primary all along.
  Converge(1);
  EXPECT_EQ(Syncs(1), "1 0");
  EXPECT_THAT(Call(2, "MGET", "diverged", "kept"), Is(R"([nil "1"])"));
}

TEST_F(ReplicaTest, KeepsItsOldDataUntilTheSnapshotIsWhole) {
  for (int i = 0; i < 600; ++i) Call(0, "SET", i, Noise(5000, i));
  Call(1, "SET", "old", 1);
  cluster_.Follow(1, 0);
  ASSERT_TRUE(cluster_.RunUntil([&] { return cluster_.Info(1, "slave_repl_offset") == "0"; }));
  EXPECT_THAT(Call(1, "DBSIZE"), IsInteger(1));
  cluster_[1].CutPower();
  cluster_.Disconnect(1);
  cluster_.Isolate(1, true);
  cluster_.Start(1);
  EXPECT_THAT(Call(1, "KEYS", "*"), Is(R"(["old"])"));
  cluster_.Isolate(1, false);
  AttachBoth();
  EXPECT_THAT(Call(1, "DBSIZE"), IsInteger(600));
}

TEST_F(ReplicaTest, AReplicaThatTakesNothingIsDroppedAndHoldsUpNoWrite) {
  AttachBoth();
  Call(0, "CONFIG", "SET", "repl-timeout", 5, "checkpoint-min-log-size", "64kb");
  cluster_.Isolate(1, true);
  for (int i = 0; i < 500; ++i) ASSERT_THAT(Call(0, "SET", "large", Noise(30'000, i)), IsOk());
  cluster_.RunFor(8s);
  EXPECT_EQ(cluster_.Info(0, "connected_slaves"), "1");
  EXPECT_LT(cluster_[0].disk().used(), 5 << 20);
  cluster_.Isolate(1, false);
  Converge(0);
}

TEST_F(ReplicaTest, WaitCountsTheReplicasThatHaveTheWrite) {
  AttachBoth();
  Call(0, "SET", "a", 1);
  EXPECT_THAT(Call(0, "WAIT", 2, 0), IsInteger(2));
  EXPECT_THAT(Call(0, "WAITAOF", 1, 2, 0), Is("[:1 :2]"));
  cluster_[2].disk().HoldSyncs();
  Call(0, "SET", "a", 2);
  EXPECT_THAT(Call(0, "WAITAOF", 1, 2, 500), Is("[:1 :1]"));
  EXPECT_THAT(Call(1, "WAIT", 0, 0), IsError("ERR WAIT cannot be used with replica"));
}

TEST_F(ReplicaTest, ReplicaAcksHoldAReplyUntilTheWriteIsOnAReplicasDisk) {
  Call(0, "CONFIG", "SET", "replica-acks", 1, "replica-acks-timeout", 2000);
  EXPECT_THAT(Call(0, "SET", "a", 0), IsError("NOREPLICAS Not enough"));
  AttachBoth();
  cluster_.Isolate(2, true);
  cluster_[1].disk().HoldSyncs();
  const PendingReply held = cluster_.client(0).Send("SET", "a", 1);
  cluster_.RunFor(1s);
  const PendingReply read = cluster_[0].Connect().Send("GET", "a");
  cluster_.RunFor(200ms);
  EXPECT_FALSE(held.ready() || read.ready());
  cluster_[1].disk().HoldSyncs(false);
  EXPECT_THAT(cluster_.Await(0, held), IsOk());

  cluster_.Isolate(1, true);
  EXPECT_THAT(Call(0, "SET", "a", 2), IsError("NOREPLICAS 1 replicas did not have"));
  EXPECT_THAT(read.get(), IsBulk("1"));
}

TEST_F(ReplicaTest, AReplicaThatComesBackUnnoticedCountsOnce) {
  AttachBoth();
  Call(0, "CONFIG", "SET", "replica-acks", 2);
  cluster_.Isolate(2, true);
  const PendingReply held = cluster_[0].Connect().Send("SET", "a", 1);
  cluster_.RunFor(200ms);
  cluster_[1].CutPower();
  cluster_.Vanish(1);
  cluster_.Start(1);
  cluster_.RunFor(500ms);
  EXPECT_EQ(cluster_.Info(1, "master_link_status"), "up");
  EXPECT_EQ(cluster_.Info(0, "connected_slaves"), "2");
  EXPECT_FALSE(held.ready());
}

TEST_F(ReplicaTest, FailoverWaitsForTheSyncThatAHeldReplyNeeds) {
  AttachBoth();
  Call(0, "CONFIG", "SET", "replica-acks", 1);
  Call(1, "CONFIG", "SET", "appendfsync", "everysec");
  cluster_.Isolate(2, true);
  cluster_[1].disk().HoldSyncs();
  const PendingReply held = cluster_.client(0).Send("SET", "a", 1);
  cluster_.RunFor(200ms);
  cluster_[0].Connect().Send("FAILOVER");
  cluster_.RunFor(500ms);
  cluster_[1].disk().HoldSyncs(false);
  EXPECT_THAT(cluster_.Await(0, held), IsOk());
  EXPECT_TRUE(cluster_.RunUntil([&] { return cluster_.Info(1, "role") == "master"; }));
}

TEST_F(ReplicaTest, FailoverAndItsAbortAnswerWhileAWriteAwaitsReplicas) {
  AttachBoth();
  Call(0, "CONFIG", "SET", "replica-acks", 1);
  cluster_.Isolate(0, true);
  const PendingReply held = cluster_[0].Connect().Send("SET", "a", 1);
  cluster_.RunFor(200ms);
  const PendingReply begun = cluster_[0].Connect().Send("FAILOVER");
  cluster_.RunFor(200ms);
  const PendingReply aborted = cluster_[0].Connect().Send("FAILOVER", "ABORT");
  cluster_.RunFor(200ms);
  ASSERT_TRUE(begun.ready() && aborted.ready());
  EXPECT_THAT(begun.get(), IsOk());
  EXPECT_THAT(aborted.get(), IsOk());
  EXPECT_FALSE(held.ready());
}

TEST_F(ReplicaTest, AHeldReplyFailsWhenTheServerIsDemoted) {
  AttachBoth();
  Call(0, "CONFIG", "SET", "replica-acks", 1);
  cluster_.Isolate(0, true);
  const PendingReply held = cluster_[0].Connect().Send("SET", "a", 1);
  const PendingReply blocked = cluster_[0].Connect().Send("BLPOP", "queue", 0);
  cluster_.RunFor(200ms);
  cluster_.Follow(0, 1);
  cluster_.RunFor(200ms);
  EXPECT_THAT(held.get(), IsError("NOREPLICAS this server became a replica"));
  EXPECT_THAT(blocked.get(), IsError("UNBLOCKED"));
}

TEST_F(ReplicaTest, MinReplicasToWriteCountsOnlyThoseThatAnswer) {
  AttachBoth();
  Call(0, "CONFIG", "SET", "min-replicas-to-write", 2, "min-replicas-max-lag", 2);
  EXPECT_THAT(Call(0, "SET", "a", 1), IsOk());
  cluster_.Isolate(2, true);
  cluster_.RunFor(4s);
  EXPECT_THAT(Call(0, "DEL", "a"), IsError("NOREPLICAS"));
  EXPECT_THAT(Call(0, "GET", "a"), IsBulk("1"));
}

TEST_F(ReplicaTest, FailoverTradesRolesWithoutASnapshot) {
  AttachBoth();
  Call(0, "SET", "a", 1);
  cluster_.Isolate(2, true);
  Call(0, "SET", "a", 2);
  ASSERT_THAT(Call(0, "FAILOVER", "TO", "node", 3, "TIMEOUT", 500), IsOk());
  EXPECT_THAT(Call(0, "INCR", "a"), IsInteger(3)) << "it waits, and runs once the failover is given up";

  cluster_.Isolate(2, false);
  ASSERT_THAT(Call(0, "FAILOVER", "TO", "node", 3), IsOk());
  EXPECT_THAT(Call(0, "INCR", "a"), IsError("READONLY"));
  EXPECT_THAT(Call(2, "INCR", "a"), IsInteger(4));
  Converge(2);
  EXPECT_EQ(Syncs(2), "0 1");
}

TEST_F(ReplicaTest, AuthenticatesAndCanRefuseStaleReads) {
  Call(0, "ACL", "SETUSER", "follower", "on", ">secret", "+psync", "+replconf");
  Call(0, "CONFIG", "SET", "requirepass", "other");
  Call(1, "CONFIG", "SET", "replica-serve-stale-data", "no");
  cluster_.Follow(1, 0);
  cluster_.RunFor(1s);
  EXPECT_THAT(cluster_.Info(1, "master_link_error"), testing::HasSubstr("NOAUTH"));
  EXPECT_THAT(Call(1, "GET", "a"), IsError("MASTERDOWN"));
  EXPECT_THAT(Call(1, "SET", "a", 1), IsError("READONLY"));
  Call(1, "CONFIG", "SET", "masteruser", "follower", "masterauth", "secret");
  cluster_.RunFor(2s);
  EXPECT_THAT(Call(1, "GET", "a"), IsNull());
}

}  // namespace
}  // namespace cairn::test
