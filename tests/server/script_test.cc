#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;

class ScriptTest : public ServerTest {
 protected:
  TestClient& Tenant() {
    Call("NS.CREATE", "t", "MAXKEYS", 2);
    Call("ACL", "SETUSER", "u", "on", ">p", "~*", "+@all", "namespace:t");
    TestClient& tenant = Connect();
    EXPECT_THAT(tenant.Call("AUTH", "u", "p"), IsOk());
    return tenant;
  }
};

constexpr const char* kLibrary =
    "#!lua name=l\nredis.register_function('echo', function(keys, args) return args[1] end)";

TEST_F(ScriptTest, AScriptOnUndeclaredKeysComesBackWholeOrNotAtAll) {
  const char* const script = "for i = 1, 50 do redis.call('INCR', 'k' .. i) end";
  ASSERT_THAT(Call("EVAL", script, 0), IsNull());
  disk().HoldSyncs();
  const PendingReply second = Send("EVAL", script, 0);
  RunUntilIdle();
  EXPECT_FALSE(second.ready());
  CutPowerAndRecover();
  const Response first = Call("GET", "k1");
  EXPECT_THAT(first, testing::AnyOf(IsBulk("1"), IsBulk("2")));
  for (int i = 2; i <= 50; ++i) EXPECT_EQ(Call("GET", "k" + std::to_string(i)), first);
}

TEST_F(ScriptTest, TheSandboxHasNoFilesForeignFunctionsOrBytecode) {
  for (const char* name :
       {"io", "ffi", "jit", "require", "package", "debug", "dofile", "getfenv", "newproxy"}) {
    EXPECT_THAT(Call("EVAL", fmt::format("return {}", name), 0).text, HasSubstr("nonexistent global"))
        << name;
  }
  EXPECT_THAT(Call("EVAL", "return loadstring(string.dump(function() end)) == nil", 0), IsInteger(1));
  for (const char* change :
       {"x = 1", "string.len = 1", "rawset(redis, 'call', 1)", "getmetatable('').__index = 1"}) {
    EXPECT_THAT(Call("EVAL", change, 0).text, HasSubstr("readonly table")) << change;
  }
}

TEST_F(ScriptTest, AScriptThatPassesAQuotaIsUndoneWhole) {
  TestClient& tenant = Tenant();
  EXPECT_THAT(tenant.Call("EVAL", "for i = 1, 3 do redis.pcall('SET', i, i) end", 0), IsError("QUOTA"));
  EXPECT_THAT(tenant.Call("DBSIZE"), IsInteger(0));
}

TEST_F(ScriptTest, ATenantsEndlessScriptIsStoppedAndUndone) {
  Configure("--busy-reply-threshold", 2);
  TestClient& tenant = Tenant();
  const char* const script =
      "redis.call('SET', 'k', 1) while true do pcall(function() redis.call('GET', 'k') end) end";
  EXPECT_THAT(tenant.Call("EVAL", script, 0), IsError("ERR the script ran for longer"));
  EXPECT_THAT(tenant.Call("GET", "k"), IsNull());
}

TEST_F(ScriptTest, AScriptThatTakesTooMuchMemoryFailsAndTheNextRuns) {
  Configure("--lua-tenant-memory-limit", "2mb");
  TestClient& tenant = Tenant();
  EXPECT_THAT(tenant.Call("EVAL", "local t = {} for i = 1, 1e7 do t[i] = {} end", 0), IsError("OOM"));
  EXPECT_THAT(tenant.Call("EVAL", "return 1", 0), IsInteger(1));
}

TEST_F(ScriptTest, ScriptsAndFunctionsStayInTheirNamespaceAndFunctionsSurvive) {
  TestClient& tenant = Tenant();
  const std::string digest = tenant.Call("SCRIPT", "LOAD", "return 1").text;
  ASSERT_THAT(tenant.Call("FUNCTION", "LOAD", kLibrary), IsBulk("l"));
  EXPECT_THAT(Call("EVALSHA", digest, 0), IsError("NOSCRIPT"));
  EXPECT_THAT(Call("FCALL", "echo", 0, "x"), IsError("ERR Function not found"));

  CutPowerAndRecover();
  Call("NS.USE", "t");
  EXPECT_THAT(Call("FCALL", "echo", 0, "x"), IsBulk("x"));
  Call("NS.DROP", "t");
  Call("NS.CREATE", "t");
  Restart();
  Call("NS.USE", "t");
  EXPECT_THAT(Call("FUNCTION", "LIST"), Is("[]"));
}

TEST_F(ScriptTest, AScriptThatIsCachedRunsHoweverLittleRoomIsLeft) {
  Configure("--lua-memory-limit", "2mb");
  const std::string source = "return 1 --" + std::string(1'200'000, 'x');
  EXPECT_THAT(Call("EVAL", source, 0), IsInteger(1));
  EXPECT_THAT(Call("EVAL", source, 0), IsInteger(1));
}

}  // namespace
}  // namespace cairn::test
