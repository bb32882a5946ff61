#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

class QuotaTest : public ServerTest {
 protected:
  template <typename... Limits>
  void EnterTenant(const Limits&... limits) {
    ASSERT_THAT(Call("NS.CREATE", "t", limits...), IsOk());
    ASSERT_THAT(Call("NS.USE", "t"), IsOk());
  }

  int64_t Stat(const std::string& field) {
    const Response info = Call("NS.INFO", "t");
    for (size_t i = 0; i < info.items.size(); i += 2) {
      if (info.items[i].text == field) return info.items[i + 1].integer();
    }
    ADD_FAILURE() << "no " << field << " in " << info;
    return -1;
  }
};

TEST_F(QuotaTest, NamespacesShareNoKeysWhateverBytesTheirNamesHave) {
  const Words names = {"a", "A", "a:0", "a b\r\n", std::string(255, '\xff')};
  for (const std::string& name : names) {
    ASSERT_THAT(Call("NS.CREATE", name), IsOk());
    ASSERT_THAT(Call("NS.USE", name), IsOk());
    EXPECT_THAT(Call("SET", "k", name, "NX"), IsOk());
  }
  CutPowerAndRecover();
  EXPECT_THAT(Call("DBSIZE"), IsInteger(0));
  for (const std::string& name : names) {
    ASSERT_THAT(Call("NS.USE", name), IsOk());
    EXPECT_EQ(Call("GET", "k").text, name);
  }
}

TEST_F(QuotaTest, BadOrUnknownNamesAreErrorsAndCreateNothing) {
  for (const std::string& name :
       {std::string(), std::string(256, 'x'), std::string("a\0b", 3), std::string("default")}) {
    EXPECT_THAT(Call("NS.CREATE", name), IsError("ERR"));
  }
  for (const char* command : {"NS.USE", "NS.INFO", "NS.DROP"})
    EXPECT_THAT(Call(command, "x"), IsError("ERR no such"));
  EXPECT_THAT(Call("NS.SET", "x", "MAXKEYS", 1), IsError("ERR no such"));
  EXPECT_THAT(Call("NS.CREATE", "x", "MAXKEYS", -1), IsError("ERR MAXKEYS"));
  EXPECT_THAT(Call("NS.CREATE", "x", "BURST", 1), IsError("ERR BURST"));
  EXPECT_THAT(Call("NS.LIST"), Is(R"(["default"])"));
}

TEST_F(QuotaTest, AFullNamespaceRefusesOnlyWhatAddsKeys) {
  EnterTenant("MAXKEYS", 2);
  ASSERT_THAT(Call("SET", "a", 1), IsOk());
  ASSERT_THAT(Call("RPUSH", "list", "x"), IsInteger(1));

  EXPECT_THAT(Call("SET", "c", 1), IsError("QUOTA"));
  EXPECT_THAT(Call("COPY", "a", "c"), IsError("QUOTA"));
  EXPECT_THAT(Call("SET", "c", 1, "XX"), IsNull());
  EXPECT_THAT(Call("SET", "a", 2), IsOk());
  EXPECT_THAT(Call("RENAME", "a", "b"), IsOk());
  EXPECT_THAT(Call("LMOVE", "list", "other", "LEFT", "LEFT"), IsBulk("x"));
  EXPECT_THAT(Call("MOVE", "b", 1), IsInteger(1));
  EXPECT_THAT(Call("SET", "c", 1), IsError("QUOTA"));
  EXPECT_THAT(Call("DEL", "other"), IsInteger(1));
  EXPECT_THAT(Call("SET", "c", 1), IsOk());
  EXPECT_EQ(Stat("refused-keys"), 3);
}

TEST_F(QuotaTest, ARefusedCommandOrTransactionChangesNothing) {
  EnterTenant("MAXKEYS", 3);
  ASSERT_THAT(Call("SET", "a", "old", "EX", 1000), IsOk());
  for (int i = 0; i < 100; ++i) Call("RPUSH", "list", Noise(200, i));
  const Response list = Call("LRANGE", "list", 0, -1);
  const int64_t bytes = Stat("bytes");

  EXPECT_THAT(Call("MSET", "a", "new", "b", 1, "c", 1), IsError("QUOTA"));
  Call("MULTI");
  Call("LTRIM", "list", 10, 20);
  Call("RENAME", "list", "moved");
  Call("FLUSHDB");
  Call("SELECT", 5);
  Call("MSET", "w", 1, "x", 1, "y", 1, "z", 1);
  EXPECT_THAT(Call("EXEC"), IsError("QUOTA"));

  for (const bool restarts : {false, true}) {
    if (restarts) CutPowerAndRecover();
    ASSERT_THAT(Call("NS.USE", "t"), IsOk());
    EXPECT_THAT(Call("GET", "a"), IsBulk("old"));
    EXPECT_GT(Call("TTL", "a").integer(), 0);
    EXPECT_EQ(Call("LRANGE", "list", 0, -1), list);
    EXPECT_EQ(Stat("keys"), 2);
    EXPECT_EQ(Stat("bytes"), bytes);
  }
}

TEST_F(QuotaTest, AnExpiredKeyHoldsNoRoom) {
  EnterTenant("MAXKEYS", 1);
  ASSERT_THAT(Call("SET", "a", 1, "PX", 5), IsOk());
  clock().Advance(6ms);
  EXPECT_THAT(Call("SET", "b", 1), IsOk());
  EXPECT_EQ(Stat("refused-keys"), 0);
}

TEST_F(QuotaTest, WritersOnAllWorkersFillTheCapExactly) {
  EnterTenant("MAXKEYS", 101);
  std::vector<PendingReply> replies;
  for (int writer = 0; writer < 4; ++writer) {
    TestClient& other = Connect();
    other.Send("NS.USE", "t");
    for (int i = 0; i < 60; ++i) replies.push_back(other.Send("SET", writer * 100 + i, "v"));
  }
  RunUntilIdle();
  EXPECT_EQ(std::count_if(replies.begin(), replies.end(),
                          [](const auto& reply) { return reply.get().text == "OK"; }),
            101);
  EXPECT_THAT(Call("DBSIZE"), IsInteger(101));
}

TEST_F(QuotaTest, BytesCountNamesAndItemsAlsoOnDiskAndAfterRecovery) {
  Configure("--maxmemory", "200kb");
  EnterTenant("MAXBYTES", 4 + 1000 * 1000);
  for (int i = 0; i < 1000; ++i) ASSERT_THAT(Call("RPUSH", "list", Noise(1000, i)), IsInteger(i + 1));
  EXPECT_GT(Info("spilled_values"), 0);
  EXPECT_THAT(Call("RPUSH", "list", "x"), IsError("QUOTA"));
  EXPECT_THAT(Call("LSET", "list", 5, Noise(1000, 7)), IsOk());

  ASSERT_THAT(Call("SAVE"), IsOk());
  KillAndRecover();
  ASSERT_THAT(Call("NS.USE", "t"), IsOk());
  EXPECT_EQ(Stat("bytes"), 1'000'004);
  EXPECT_THAT(Call("SETRANGE", "s", 0, "x"), IsError("QUOTA"));
  EXPECT_THAT(Call("LTRIM", "list", 1, -1), IsOk());
  EXPECT_THAT(Call("SETRANGE", "s", 998, "x"), IsInteger(999));
  EXPECT_THAT(Call("APPEND", "s", "x"), IsError("QUOTA"));
}

TEST_F(QuotaTest, ATenantOverALoweredLimitCanDeleteItsWayBack) {
  EnterTenant();
  Call("MSET", "a", 1, "b", 1, "c", 1);
  ASSERT_THAT(Call("NS.SET", "t", "MAXKEYS", 2, "MAXBYTES", 4), IsOk());
  EXPECT_THAT(Call("DEL", "a"), IsInteger(1));
  EXPECT_THAT(Call("SET", "a", 1), IsError("QUOTA"));
  EXPECT_THAT(Call("DEL", "b"), IsInteger(1));
  EXPECT_THAT(Call("SET", "a", 1), IsOk());
  ASSERT_THAT(Call("NS.SET", "t", "MAXKEYS", 0, "MAXBYTES", 0), IsOk());
  EXPECT_THAT(Call("SET", "b", 1), IsOk());
}

TEST_F(QuotaTest, TheRateIsSharedCoversDeletesAndSparesReads) {
  Configure("--save", "");
  EnterTenant("RATE", 10, "BURST", 3);
  TestClient& other = Connect();
  other.Call("NS.USE", "t");
  EXPECT_THAT(Call("SET", "a", 1), IsOk());
  EXPECT_THAT(other.Call("SET", "b", 1), IsOk());
  EXPECT_THAT(Call("DEL", "b"), IsInteger(1));
  EXPECT_THAT(other.Call("DEL", "a"),
              IsError("RATELIMIT too many writes in this namespace; try again in 100 ms"));
  EXPECT_THAT(Call("GET", "a"), IsBulk("1"));

  AdvanceTime(100ms);
  Call("MULTI");
  Call("INCR", "a");
  Call("INCR", "a");
  EXPECT_THAT(Call("EXEC"), IsError("RATELIMIT"));
  EXPECT_THAT(Call("INCR", "a"), IsInteger(2));
  EXPECT_EQ(Stat("refused-rate"), 2);
}

TEST_F(QuotaTest, DroppingEndsItsConnectionsAndUsersAndTheNameStartsEmpty) {
  EnterTenant();
  Call("SET", "k", "secret");
  Call("ACL", "SETUSER", "u", "on", ">p", "~*", "+@all", "namespace:t");
  TestClient& inside = Connect();
  inside.Call("NS.USE", "t");
  inside.Send("BLPOP", "queue", 0);
  RunUntilIdle();

  ASSERT_THAT(Call("NS.DROP", "t"), IsOk());
  RunUntilIdle();
  EXPECT_TRUE(inside.closed());
  ASSERT_THAT(Call("NS.CREATE", "t"), IsOk());
  CutPowerAndRecover();
  EXPECT_THAT(Call("AUTH", "u", "p"), IsError("WRONGPASS"));
  ASSERT_THAT(Call("NS.USE", "t"), IsOk());
  EXPECT_THAT(Call("DBSIZE"), IsInteger(0));
}

}  // namespace
}  // namespace cairn::test
