#include <set>

#include "core/server/server.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class ConfinementTest : public ServerTest {
 protected:
  void SetUp() override {
    ASSERT_THAT(Call("NS.CREATE", "t"), IsOk());
    ASSERT_THAT(Call("ACL", "SETUSER", "u", "on", ">pass", "~*", "&*", "+@all", "namespace:t"), IsOk());
  }

  TestClient& Tenant() {
    TestClient& tenant = Connect();
    EXPECT_THAT(tenant.Call("AUTH", "u", "pass"), IsOk());
    return tenant;
  }

  // A request that fits the row's arity, with `filler` for every argument.
  static Words RequestFor(const CommandInfo& command, const std::string& filler, size_t extra = 0) {
    const size_t bar = command.name.find('|');
    Words words = {std::string(command.name.substr(0, bar))};
    if (bar != std::string_view::npos) words.emplace_back(command.name.substr(bar + 1));
    words.resize(std::abs(command.arity) + (command.arity < 0 ? extra : 0), filler);
    return words;
  }
};

TEST_F(ConfinementTest, EveryRowThatReachesTheWholeServerIsRefusedAlsoInMulti) {
  TestClient& tenant = Tenant();
  size_t refused = 0;
  for (const CommandInfo& command : server().commands().all()) {
    if (!command.run.reaches_whole_server()) continue;
    ++refused;
    EXPECT_THAT(tenant.Call(RequestFor(command, "t")), IsError("NOPERM")) << command.name;
    tenant.Call("MULTI");
    EXPECT_TRUE(tenant.Call(RequestFor(command, "t")).is_error()) << command.name;
    EXPECT_THAT(tenant.Call("EXEC"), IsError("EXECABORT"));
  }
  EXPECT_GT(refused, 15);
}

// A new administrative row has to be put here on purpose, or reach the whole server.
TEST_F(ConfinementTest, OnlyTheseAdministrativeRowsAreOpenToTenants) {
  std::set<std::string_view> open;
  for (const CommandInfo& command : server().commands().all()) {
    if (command.Has(command_flag::kAdmin) && !command.run.reaches_whole_server()) open.insert(command.name);
  }
  EXPECT_THAT(open, testing::IsSubsetOf({"config|get", "client|list", "client|kill", "client|no-evict",
                                         "client|unblock", "monitor", "slowlog|get", "slowlog|len",
                                         "slowlog|reset"}));
}

TEST_F(ConfinementTest, NoRowShowsOrChangesAnythingOfAnotherNamespace) {
  const std::string secret = "classified";
  Call("NS.CREATE", secret);
  Call("CONFIG", "SET", "requirepass", secret);
  Call("CLIENT", "SETNAME", secret);
  Call("MSET", secret, secret, "1", secret, "*", secret);
  for (const CommandInfo& command : server().commands().all()) {
    for (const char* filler : {"*", "1", "0"}) {
      for (const size_t extra : {0, 1}) {
        TestClient& tenant = Tenant();
        const PendingReply reply = tenant.Send(RequestFor(command, filler, extra));
        RunUntilIdle();
        EXPECT_THAT(reply.get().ToString(), Not(HasSubstr(secret))) << command.name;
        tenant.Close();
      }
    }
  }
  EXPECT_FALSE(machine().stop_requested());
  EXPECT_THAT(Call("MGET", secret, "1", "*"), Is(R"(["classified" "classified" "classified"])"));
  EXPECT_THAT(Call("DBSIZE"), IsInteger(3));
}

TEST_F(ConfinementTest, NeitherResetNorAUserWithoutAPasswordLeadsOut) {
  Call("SET", "k", "outside");
  TestClient& tenant = Tenant();
  EXPECT_THAT(tenant.Call("AUTH", "default", "anything"), IsError("WRONGPASS"));
  EXPECT_THAT(tenant.Call("GET", "k"), IsNull());
  tenant.Call("RESET");
  EXPECT_THAT(tenant.Call("GET", "k"), IsError("NOAUTH"));
  EXPECT_THAT(tenant.Call("AUTH", "u", "pass"), IsOk());
  EXPECT_THAT(tenant.Call("NS.INFO", "default"), IsError("NOPERM"));
  EXPECT_EQ(tenant.Call("NS.INFO").items.at(1).text, "t");
}

TEST_F(ConfinementTest, UsersSurviveAPowerCutWithoutBeingSaved) {
  Call("NS.CREATE", "two words");
  Call("ACL", "SETUSER", "reader", "on", ">p", "%R~a\"*", "+get", "(~b", "+set)", "namespace:two words");
  const Response before = Call("ACL", "LIST");
  Call("ACL", "SETUSER", "gone");
  Call("ACL", "DELUSER", "gone");
  CutPowerAndRecover();
  EXPECT_EQ(Call("ACL", "LIST"), before);
  ASSERT_THAT(Call("AUTH", "reader", "p"), IsOk());
  EXPECT_THAT(Call("GET", "a\"1"), IsNull());
  EXPECT_THAT(Call("SET", "b", 1), IsOk());
  EXPECT_THAT(Call("SET", "a\"1", 1), IsError("NOPERM No permissions to access a key"));
}

TEST_F(ConfinementTest, AStoredPasswordOfTheDefaultUserHoldsAfterARestart) {
  Call("ACL", "SETUSER", "default", "resetpass", ">p");
  KillAndRecover();
  EXPECT_THAT(Call("GET", "k"), IsError("NOAUTH"));
  EXPECT_THAT(Call("AUTH", "p"), IsOk());
}

TEST_F(ConfinementTest, ChangedRulesApplyToOpenConnections) {
  TestClient& tenant = Tenant();
  Call("ACL", "SETUSER", "u", "-get");
  EXPECT_THAT(tenant.Call("GET", "k"), IsError("NOPERM User u has no permissions to run the 'get' command"));
  Send("ACL", "DELUSER", "u");
  Call("ACL", "SETUSER", "u", "on", ">other", "+@all", "namespace:t");
  RunUntilIdle();
  EXPECT_TRUE(tenant.closed());
}

TEST_F(ConfinementTest, AUserCannotBeBoundToANamespaceThatDoesNotExist) {
  EXPECT_THAT(Call("ACL", "SETUSER", "v", "on", "namespace:typo"), IsError("ERR no such namespace"));
  EXPECT_THAT(Call("ACL", "GETUSER", "v"), IsNull());
}

}  // namespace
}  // namespace cairn::test
