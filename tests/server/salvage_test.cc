#include "core/repair/salvage.h"

#include "io/whole_file.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

class SalvageTest : public ServerTest {
 protected:
  void SetUp() override { Configure("--dir", "/old"); }

  persistence::Environment Environment() {
    return {disk(), clock(), [this](const std::string& name) { return machine().scheduler().Start(name); },
            /*seed=*/9};
  }

  // Flips a bit where `needle` lies in the first file whose name starts so.
  void Damage(const std::string& prefix, const std::string& needle) {
    const std::vector<std::string> names = *disk().List("/old");
    for (const std::string& name : names) {
      std::string bytes = name.starts_with(prefix) ? **io::ReadIfPresent(disk(), "/old/" + name) : "";
      const size_t at = bytes.find(needle);
      if (at == std::string::npos) continue;
      bytes[at] ^= 1;
      ASSERT_TRUE(io::ReplaceFile(disk(), "/old/" + name, bytes).ok());
      return;
    }
    FAIL() << "nothing to damage in " << prefix;
  }

  Words Check() {
    Words findings;
    EXPECT_TRUE(
        Inspect(
            Environment(), {"/old"}, [&](const std::string& line) { findings.push_back(line); }, nullptr)
            .ok());
    return findings;
  }

  void SalvageAndStart() {
    ASSERT_TRUE(Salvage(Environment(), {"/old"}, "/new", 1 << 20, [](const std::string&) {}).ok());
    Configure("--dir", "/new");
    KillAndRecover();
  }
};

TEST_F(SalvageTest, ASoundStoreHasNoFindingsAndIsCopiedWhole) {
  Call("NS.CREATE", "t", "MAXKEYS", 5);
  Call("SET", "small", "v", "EXAT", 4102444800);
  for (int i = 0; i < 100; ++i) Call("RPUSH", "list", Noise(300, i));
  Call("SAVE");
  for (int i = 0; i < 100; ++i) Call("ZADD", "ranks", i, Noise(100, i));
  const Response list = Call("LRANGE", "list", 0, -1);
  const Response ranks = Call("ZRANGE", "ranks", 0, -1);
  machine().Kill();

  EXPECT_THAT(Check(), IsEmpty());
  SalvageAndStart();
  EXPECT_THAT(Call("EXPIRETIME", "small"), IsInteger(4102444800));
  EXPECT_EQ(Call("LRANGE", "list", 0, -1), list);
  EXPECT_EQ(Call("ZRANGE", "ranks", 0, -1), ranks);
  EXPECT_THAT(Call("NS.LIST"), Is(R"(["default" "t"])"));
}

TEST_F(SalvageTest, ALostValueIsNamedAndTheRestIsSaved) {
  Call("SET", "lost", Noise(2000, 1));
  Call("SET", "kept", Noise(2000, 2));
  Call("SAVE");
  machine().Kill();
  Damage("log-", Noise(2000, 1).substr(0, 32));

  EXPECT_THAT(Check(), Contains(HasSubstr("key \"lost\": the value is lost")));
  SalvageAndStart();
  EXPECT_THAT(Call("KEYS", "*"), Is(R"(["kept"])"));
  EXPECT_EQ(Call("GET", "kept").text, Noise(2000, 2));
}

TEST_F(SalvageTest, GroupsBeyondAGapAreSavedAndKeysThatBuiltOnItAreNamed) {
  Call("RPUSH", "list", "first");
  Call("RPUSH", "list", "swallowed");
  Call("RPUSH", "list", "third");
  Call("SET", "later", "v");
  machine().Kill();
  Damage("log-", "swallowed");
  EXPECT_FALSE(machine().Start().ok());

  const Words findings = Check();
  EXPECT_THAT(findings, Contains(HasSubstr("is damaged at byte")));
  EXPECT_THAT(findings, Contains(HasSubstr("key \"list\": it was changed after")));
  SalvageAndStart();
  EXPECT_THAT(Call("GET", "later"), IsBulk("v"));
}

TEST_F(SalvageTest, EitherCopyOfTheManifestWillDo) {
  Call("SET", "k", "v");
  Call("SAVE");
  machine().Kill();
  Damage("manifest", "cairnman");

  EXPECT_THAT(Check(), Contains("/old/manifest is damaged"));
  SalvageAndStart();
  EXPECT_THAT(Call("GET", "k"), IsBulk("v"));
}

TEST_F(SalvageTest, ItNeverWritesIntoADirectoryThatHoldsAnything) {
  Call("SET", "k", "v");
  machine().Kill();
  EXPECT_TRUE(absl::IsFailedPrecondition(
      Salvage(Environment(), {"/old"}, "/old", 0, [](const std::string&) {}).status()));
}

}  // namespace
}  // namespace cairn::test
