// Connections that wait: for a key, for their client, or for the disk.
#include <random>

#include "core/server/connection.h"
#include "core/server/server.h"
#include "core/server/worker.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

using FlowTest = ServerTest;

TEST_F(FlowTest, BlockedClientsAreServedOldestFirstAndBeforeThePushersNextCommand) {
  std::vector<PendingReply> pops;
  for (int client = 0; client < 3; ++client) {
    pops.push_back(Connect().Send("BLPOP", "other", "jobs", 0));
    RunUntilIdle();
  }
  Send("RPUSH", "jobs", "a", "b");
  EXPECT_THAT(Call("LPOP", "jobs"), IsNull());
  RunUntilIdle();
  EXPECT_THAT(pops[0].get(), Is(R"(["jobs" "a"])"));
  EXPECT_THAT(pops[1].get(), Is(R"(["jobs" "b"])"));
  EXPECT_FALSE(pops[2].ready());
}

TEST_F(FlowTest, ABlockedClientThatTimedOutOrLeftTakesNothing) {
  TestClient& leaver = Connect();
  leaver.Send("BLPOP", "jobs", 0);
  const PendingReply timed = Connect().Send("BLPOP", "jobs", 2);
  RunFor(1900ms);
  EXPECT_FALSE(timed.ready());
  leaver.Close();
  RunFor(200ms);
  EXPECT_THAT(timed.get(), IsNull());
  Call("RPUSH", "jobs", "a");
  EXPECT_THAT(Call("LLEN", "jobs"), IsInteger(1));
}

TEST_F(FlowTest, UnreadRepliesAreBoundedAndAllArriveInTheEnd) {
  const std::string value = Noise(5000, 1);
  Call("SET", "key", value);
  const ClientId id = Call("CLIENT", "ID").integer();
  client().wire().client_reads = false;
  PendingReply last;
  for (int request = 0; request < 2000; ++request) last = Send("GET", "key");
  RunUntilIdle();
  EXPECT_TRUE(client().wire().to_server.empty());
  EXPECT_LT(server().worker(0).Find(id)->output_bytes(), 1 << 20);
  EXPECT_THAT(Connect().Call("PING"), Is("+PONG"));
  client().wire().client_reads = true;
  EXPECT_THAT(client().Await(last), IsBulk(value));
}

TEST_F(FlowTest, AMalformedRequestCostsOnlyItsConnection) {
  TestClient& faulty = Connect();
  const PendingReply before = faulty.Send("SET", "key", "1");
  faulty.wire().to_server += "*1\r\n$x\r\n";
  EXPECT_THAT(faulty.Call("DEL", "key"), IsError("ERR Protocol error"));
  EXPECT_THAT(before.get(), IsOk());
  EXPECT_THAT(Call("GET", "key"), IsBulk("1"));
  EXPECT_TRUE(faulty.closed());
}

TEST_F(FlowTest, RequestsRunInOrderHoweverTheyAreCutUp) {
  std::mt19937 random(1);
  const auto up_to_two_to_the = [&](unsigned most) { return random() % (1U << random() % most); };
  std::string whole;
  std::vector<std::pair<PendingReply, std::string>> echoes;
  for (int request = 0; request < 400; ++request) {
    const std::string text = Noise(up_to_two_to_the(17), request);
    Send("SET", "key", text, "EX", 1000);
    echoes.emplace_back(Send("GETDEL", "key"), text);
  }
  whole.swap(client().wire().to_server);
  for (std::string_view rest = whole; !rest.empty(); machine().Step()) {
    const std::string_view piece = rest.substr(0, 1 + up_to_two_to_the(15));
    client().wire().to_server += piece;
    rest.remove_prefix(piece.size());
    if (random() % 2 == 0) RunUntilIdle();
  }
  for (const auto& [reply, text] : echoes) ASSERT_THAT(client().Await(reply), IsBulk(text));
}

TEST_F(FlowTest, AClientThatSendsOneValueSlowlyIsNotIdle) {
  Configure("--timeout", 2);
  const PendingReply reply = Send("SET", "key", Noise(10'000, 1));
  const std::string whole = std::exchange(client().wire().to_server, {});
  for (size_t sent = 0; sent < whole.size(); sent += 1000) {
    client().wire().to_server += whole.substr(sent, 1000);
    RunFor(1s);
  }
  EXPECT_THAT(client().Await(reply), IsOk());
}

TEST_F(FlowTest, WhatAReplyHasNoRoomForIsNotPopped) {
  Call("SADD", "filler", std::string(1 << 20, 'x'));
  Call("RPUSH", "list", "a");
  Call("SADD", "set", "a", "b");
  Call("ZADD", "zset", 1, "a");
  Call("HSET", "hash", "a", 1);
  Send("MULTI");
  Send("SRANDMEMBER", "filler", -2000);
  Send("LPOP", "list");
  for (const Words& count : {Words{}, Words{"1"}, Words{"2"}}) Send("SPOP", "set", count);
  Send("ZPOPMIN", "zset");
  Send("HGETDEL", "hash", "FIELDS", 1, "a");
  EXPECT_THAT(Call("EXEC"), IsError("ERR the reply would be larger"));
  EXPECT_THAT(Call("EXISTS", "list", "zset", "hash"), IsInteger(3));
  EXPECT_THAT(Call("SCARD", "set"), IsInteger(2));
}

TEST_F(FlowTest, TheLongestTurnCountsWorkButNotSleepUntilItIsReset) {
  RunFor(1s);
  EXPECT_EQ(Info("longest_turn_cpu_usec"), 0);
  clock().Spend(7ms);
  RunFor(1s);
  EXPECT_EQ(Info("longest_turn_cpu_usec"), 7000);
  Call("CONFIG", "RESETSTAT");
  EXPECT_EQ(Info("longest_turn_cpu_usec"), 0);
}

class ColdReadTest : public ServerTest {
 protected:
  static constexpr int kKeys = 16;

  ColdReadTest() {
    Configure("--threads", 1, "--maxmemory", "200kb");
    for (int key = 0; key < 400; ++key) Send("SET", key, Noise(2000, key));
    Call("SAVE");
    // Too little is free for values to be read back ahead of need.
    Configure("--maxmemory", "1");
    Restart();
    RunUntilIdle();
    Call("CONFIG", "SET", "maxmemory", "1mb");
    reads_before_ = disk().reads();
  }
  void ExpectOneReadEachAllAtOnce() {
    EXPECT_EQ(disk().reads() - reads_before_, kKeys);
    EXPECT_EQ(machine().loop(0).most_reads_in_flight(), kKeys);
    EXPECT_EQ(server().worker(0).transaction().pager().reads_on_the_spot(), 0U);
  }

  uint64_t reads_before_ = 0;
};

TEST_F(ColdReadTest, APipelinesReadsGoToTheDiskTogether) {
  std::vector<PendingReply> replies(kKeys);
  for (int key = 0; key < kKeys; ++key) replies[key] = Send("GET", key);
  for (int key = 0; key < kKeys; ++key) EXPECT_THAT(client().Await(replies[key]), IsBulk(Noise(2000, key)));
  ExpectOneReadEachAllAtOnce();
}

TEST_F(ColdReadTest, AnMgetsReadsGoToTheDiskTogether) {
  Words keys;
  for (int key = 0; key < kKeys; ++key) AddWords(keys, key);
  EXPECT_THAT(Call("MGET", keys).items.at(5), IsBulk(Noise(2000, 5)));
  ExpectOneReadEachAllAtOnce();
}

}  // namespace
}  // namespace cairn::test
