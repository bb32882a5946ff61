// Payloads and files that no Redis of today writes: old encodings, damage and interruptions.
// tests/operations exchanges the others with real servers.
#include "core/rdb/payload.h"
#include "io/whole_file.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

using namespace std::string_literals;

// With no checksum, which is allowed.
std::string PayloadOf(const std::string& body) { return body + "\x0e\0\0\0\0\0\0\0\0\0"s; }
std::string Sized(const std::string& bytes) { return static_cast<char>(bytes.size()) + bytes; }
std::string Ziplist(const std::string& entries) {
  return Sized(std::string(io::BytesOf(static_cast<uint32_t>(entries.size() + 11))) + "\0\0\0\0\xff\xff"s +
               entries + '\xff');
}

class RdbTest : public ServerTest {
 protected:
  Response Restore(const std::string& body) { return Call("RESTORE", "key", 0, PayloadOf(body), "REPLACE"); }

  // A key of each type.
  Words Fill() {
    Call("SET", "string", std::string(300, 'x'));
    Call("RPUSH", "list", "a", 1, -70'000, "");
    Call("SADD", "set", 3, "b", 1);
    Call("ZADD", "zset", 1.5, "a", "-inf", "b");
    Call("HSET", "hash", "a", 1, "b", 2);
    Call("HEXPIRE", "hash", 1000, "FIELDS", 1, "b");
    for (const char* id : {"1-1", "2-1", "3-1"}) Call("XADD", "stream", id, "field", id);
    Call("XADD", "stream", "IDMP", "producer", "message", "*", "other", 1, "field", 2);
    Call("XGROUP", "CREATE", "stream", "group", 0);
    Call("XREADGROUP", "GROUP", "group", "consumer", "STREAMS", "stream", ">");
    Call("XNACK", "stream", "group", "FAIL", "IDS", 1, "2-1");
    return {"string", "list", "set", "zset", "hash", "stream"};
  }

  std::string SavedFile() {
    EXPECT_THAT(Call("SAVE"), IsOk());
    return std::string(disk().Contents("/data/dump.rdb"));
  }
  // Stops the server, and points the next one at a directory with only these files.
  void MoveTo(const std::string& directory, const std::map<std::string, std::string>& files) {
    machine().Kill();
    ASSERT_TRUE(disk().MakeDirectory(directory).ok());
    for (const auto& [name, bytes] : files)
      ASSERT_TRUE(io::ReplaceFile(disk(), fmt::format("{}/{}", directory, name), bytes).ok());
    Configure("--dir", directory);
  }
  std::string Refusal() { return std::string(machine().Start().message()); }
};

TEST_F(RdbTest, ReadsTheEncodingsOfOldVersions) {
  const std::string numbers = "\0\xf3"s + "\0\xfe\x80"s + "\0\xc0\0\x80"s + "\0\xf0\xff\xff\x7f"s +
                              "\0\xd0\0\0\0\x80"s + "\xfe\1\1\0\0\1z"s;
  ASSERT_THAT(Restore('\x0a' + Ziplist(numbers)), IsOk());
  EXPECT_THAT(Call("LRANGE", "key", 0, -1), Is(R"(["2" "-128" "-32768" "8388607" "-2147483648" "z"])"));
  ASSERT_THAT(Restore("\x0e\2"s + Ziplist("\0\1a"s) + Ziplist("\0\1b"s)), IsOk());
  EXPECT_THAT(Call("LRANGE", "key", 0, -1), Is(R"(["a" "b"])"));
  ASSERT_THAT(Restore('\x0d' + Ziplist("\0\1f\0\xf2"s)), IsOk());
  EXPECT_THAT(Call("HGETALL", "key"), Is(R"(["f" "1"])"));
  ASSERT_THAT(Restore('\x09' + Sized("\2\1f\1\2v..\1g\0\0\xff"s)), IsOk());
  EXPECT_THAT(Call("HGETALL", "key"), Is(R"(["f" "v" "g" ""])"));
  ASSERT_THAT(Restore('\x0c' + Ziplist("\0\1m\0\0032.5"s)), IsOk());
  EXPECT_THAT(Call("ZSCORE", "key", "m"), IsBulk("2.5"));
  ASSERT_THAT(Restore("\3\2\1m\0030.5\1n\xff"s), IsOk());
  EXPECT_THAT(Call("ZRANGE", "key", 0, -1, "WITHSCORES"), Is(R"(["n" "-inf" "m" "0.5"])"));
}

TEST_F(RdbTest, ABadPayloadLeavesTheKeyAsItWas) {
  Call("SET", "key", "kept");
  for (const std::string& body : {""s, "\2\0"s, "\1\x81\x7f\xff\xff\xff\xff\xff\xff\xff\1a"s, "\3\1\1m\xfd"s,
                                  "\0\xc3\1\x80\x1f\0\0\0x"s, "\x63\1a"s}) {
    EXPECT_THAT(Restore(body), IsError("ERR Bad data format")) << testing::PrintToString(body);
  }
  EXPECT_THAT(Call("RESTORE", "key", 0, "\0\1a\x0e\0wrongsum"s, "REPLACE"), IsError("ERR DUMP payload"));
  EXPECT_THAT(Call("GET", "key"), IsBulk("kept"));
}

TEST_F(RdbTest, WhateverAMangledPayloadRestoresCanBeDumpedAndRestoredAgain) {
  io::sim::Random random(1);
  int accepted = 0;
  for (const std::string& name : Fill()) {
    const std::string payload = Call("DUMP", name).text;
    ASSERT_THAT(Call("RESTORE", "key", 0, payload, "REPLACE"), IsOk());
    ASSERT_EQ(Call("DUMP", "key").text, payload);
    for (size_t left = 3 * payload.size(); left > 0; --left) {
      std::string body((*rdb::Payload::Open(payload)).body);
      body[random.Below(body.size())] =
          random.Pick({'\0', '\1', '\x7f', '\x81', '\xff', static_cast<char>(random.Next())});
      if (Restore(body).is_error()) continue;
      ++accepted;
      const Response again = Call("DUMP", "key");
      if (again.type == '_') continue;
      ASSERT_THAT(Call("RESTORE", "key", 0, again.text, "REPLACE"), IsOk()) << testing::PrintToString(body);
    }
  }
  EXPECT_GT(accepted, 100);
  CutPowerAndRecover();
}

TEST_F(RdbTest, AnImportThatIsCutShortAtAnyPointStartsAgain) {
  Words dumps;
  const Words names = Fill();
  for (const std::string& name : names) dumps.push_back(Call("DUMP", name).text);
  for (int i = 0; i < 100; ++i) Call("RPUSH", "long", Noise(4000, i));
  const std::string file = SavedFile();
  Configure("--maxmemory", "200kb");
  bool was_cut = true;
  for (uint64_t chances = 0; was_cut; chances += 7) {
    MoveTo(fmt::format("/new{}", chances), {{"dump.rdb", file}});
    disk().Arm(io::sim::Fault::kPowerCut, chances);
    if (machine().Start().ok()) machine().RunFor(200ms);
    was_cut = !disk().armed();
    disk().Disarm();
    CutPowerAndRecover();
    ASSERT_THAT(Call("LLEN", "long"), IsInteger(100)) << chances;
    for (size_t i = 0; i < names.size(); ++i) ASSERT_EQ(Call("DUMP", names[i]).text, dumps[i]) << names[i];
  }
}

TEST_F(RdbTest, AFileIsImportedOnlyOnceAndOnlyIntoAnEmptyStore) {
  Call("SET", "old", 1);
  const std::string file = SavedFile();
  Call("FLUSHALL");
  KillAndRecover();
  EXPECT_THAT(Call("DBSIZE"), IsInteger(0)) << "a store does not take back its own file";

  MoveTo("/second", {{"dump.rdb", file}});
  KillAndRecover();
  EXPECT_THAT(Call("GETDEL", "old"), IsBulk("1"));
  KillAndRecover();
  EXPECT_THAT(Call("DBSIZE"), IsInteger(0));
  EXPECT_EQ(disk().Contents("/second/dump.rdb"), file);

  MoveTo("/third", {});
  KillAndRecover();
  Call("SET", "own", 1);
  MoveTo("/third", {{"dump.rdb", file}});
  KillAndRecover();
  EXPECT_THAT(Call("KEYS", "*"), Is(R"(["own"])"));
  Call("SAVE");
  EXPECT_EQ(disk().Contents(disk().Paths("not-imported").at(0)), file);
}

TEST_F(RdbTest, AnEmptiedStoreDoesNotOverwriteTheFileThatItStartsBeside) {
  Call("SET", "old", 1);
  const std::string file = SavedFile();
  Call("FLUSHALL");
  KillAndRecover();
  SavedFile();
  EXPECT_EQ(disk().Contents(disk().Paths("not-imported").at(0)), file);
}

TEST_F(RdbTest, AFileThatCannotBeImportedStopsTheStartAndSaysWhere) {
  Call("SET", "name", "value");
  std::string damaged = SavedFile();
  damaged[damaged.find("value")] ^= 1;
  const std::string module = "REDIS0011\7\3doc\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03"s;
  const std::pair<std::string, std::string> cases[] = {
      {damaged, "its checksum is wrong"},
      {damaged.substr(0, damaged.size() - 12), "it ends too soon"},
      {"", "it ends too soon"},
      {"REDIS0099", "is newer than"},
      {"REDIS0011\xfe\x14", "database 20"},
      {module, "module type ReJSON-RL, at byte 23, in the key \"doc\""}};
  for (const auto& [file, reason] : cases) {
    MoveTo("/redis", {{"dump.rdb", file}});
    EXPECT_THAT(Refusal(), testing::AllOf(testing::HasSubstr("/redis/dump.rdb"), testing::HasSubstr(reason)));
  }
}

TEST_F(RdbTest, AnAppendOnlyFileIsReplayedAsRedisWould) {
  const std::string commands = EncodeRequest({"SET", "lifted", "1", "PXAT", "5"}) + "#TS:1\r\n" +
                               EncodeRequest({"INCR", "lifted"}) + EncodeRequest({"PERSIST", "lifted"}) +
                               EncodeRequest({"SET", "gone", "1", "PXAT", "5"});
  const std::string cut =
      commands + EncodeRequest({"MULTI"}) + EncodeRequest({"SET", "half", "1"}) + "*1\r\n$4\r\nEX";
  MoveTo("/whole", {{"appendonly.aof", cut}});
  KillAndRecover();
  EXPECT_THAT(Call("MGET", "lifted", "gone", "half"), Is(R"(["2" nil nil])"));

  Configure("--aof-load-truncated", "no");
  MoveTo("/strict", {{"appendonly.aof", cut}});
  EXPECT_THAT(Refusal(), testing::HasSubstr(fmt::format("ends inside the command or transaction at byte {}",
                                                        commands.size())));
  for (const Words& command : {Words{"JSON.SET", "doc", "$", "1"}, Words{"LPUSH", "lifted", "1"},
                               Words{"CONFIG", "SET", "requirepass", "x"}}) {
    MoveTo("/strict", {{"appendonly.aof", commands + EncodeRequest(command)}});
    EXPECT_THAT(Refusal(),
                testing::HasSubstr(fmt::format(R"(cannot apply "{}" "{}")", command[0], command[1])));
  }
}

TEST_F(RdbTest, TheFileIsKeptCurrentUnderRulesAndAfterAnImport) {
  const auto has = [&](const std::string& directory, const std::string& text) {
    return disk().Contents(directory + "/dump.rdb").find(text) != std::string::npos;
  };
  Call("SET", "first", 1);
  Restart();
  EXPECT_THAT(disk().Paths("dump.rdb"), testing::IsEmpty());
  Call("CONFIG", "SET", "save", "5 2");
  RunFor(6s);
  EXPECT_TRUE(has("/data", "first"));
  Call("SET", "second", 1);
  RunFor(6s);
  EXPECT_FALSE(has("/data", "second"));
  Call("SET", "third", 1);
  RunFor(1s);
  EXPECT_TRUE(has("/data", "third"));

  MoveTo("/imported", {{"dump.rdb", SavedFile()}});
  KillAndRecover();
  KillAndRecover();
  Call("SET", "fourth", 1);
  Restart();
  EXPECT_TRUE(has("/imported", "fourth"));

  MoveTo("/imported/appendonlydir", {{"appendonly.aof.manifest", "file deleted seq 1 type b\n"}});
  MoveTo("/imported", {});
  KillAndRecover();
  Call("SET", "fifth", 1);
  Restart();
  EXPECT_TRUE(has("/imported", "fifth"));
}

TEST_F(RdbTest, WithoutALogTheFileIsWrittenWhileWritesGoOnAndIsLoadedAtEachStart) {
  Configure("--save", "");
  for (int i = 0; i < 300; ++i) Call("SET", i, Noise(i % 2 == 0 ? 10 : 3000, i));
  const PendingReply saved = Connect().Send("SAVE");
  int64_t moves = 0;
  for (; !saved.ready(); ++moves) Call("RENAME", moves, moves + 300);
  EXPECT_GT(moves, 1);
  KillAndRecover();
  EXPECT_THAT(Call("DBSIZE"), IsInteger(300));
  EXPECT_THAT(Call("GET", 299), IsBulk(Noise(3000, 299)));
}

}  // namespace
}  // namespace cairn::test
