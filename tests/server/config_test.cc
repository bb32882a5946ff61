// Reading and rewriting configuration files. redis-compat-tests/operations tests what needs a process.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "core/server/command_line.h"
#include "core/server/config_file.h"
#include "tests/support/response.h"

namespace cairn::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::Key;

class ConfigTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string Write(const std::string& name, std::string_view text) {
    std::string path = folder_ + "/" + name;
    std::ofstream(path) << text;
    return path;
  }
  absl::StatusOr<Config> Parse(std::string_view text, const Words& flags = {}) {
    const Words words = WordsOf(Write("redis.conf", text), flags);
    return ParseCommandLine(std::vector<std::string_view>(words.begin(), words.end()));
  }
  std::string Refusal(std::string_view text, const Words& flags = {}) {
    return std::string(Parse(text, flags).status().message());
  }

  std::string folder_ = testing::TempDir() + "cairn-config-XXXXXX";
};

TEST_F(ConfigTest, NoTwoSettingsShareAName) {
  std::set<std::string_view> names;
  for (const Setting& setting : Settings()) {
    for (const std::string_view name : {setting.name, setting.alias}) {
      EXPECT_TRUE(name.empty() || names.insert(name).second) << name;
    }
  }
}

TEST_F(ConfigTest, ReadsQuotesUnitsAnyLetterCaseAndWindowsLineEnds) {
  const Config config = Parse(
                            "\xef\xbb\xbf# it's a comment\r\n\r\n  MaxMemory\t1GB\r\nrequirepass \"a "
                            "b\\x21\"\r\nbind ::1 '127.0.0.2'\r\nAPPENDFSYNC No")
                            .value();
  EXPECT_EQ(config.max_memory, 1 << 30);
  EXPECT_EQ(config.password, "a b!");
  EXPECT_THAT(config.bind, ElementsAre("::1", "127.0.0.2"));
  EXPECT_EQ(FindSetting("appendfsync")->get(config), "no");
}

TEST_F(ConfigTest, TheLastLineWinsAndFlagsComeLast) {
  const Config config = Parse("port 1\ntimeout 2\ntimeout 3\n", {"--port", "7000"}).value();
  EXPECT_EQ(config.port, 7000);
  EXPECT_EQ(config.idle_timeout, 3);
}

TEST_F(ConfigTest, SaveLinesAddUpUntilAnEmptyOne) {
  EXPECT_EQ(FindSetting("save")->get(Parse("save 1 1\nsave \"\"\nsave 900 1\nsave 60 100\n").value()),
            "900 1 60 100");
  EXPECT_FALSE(Parse("save 900 1\n", {"--save", ""})->keeps_files());
}

TEST_F(ConfigTest, IncludesFilesInPlaceAndInOrder) {
  Write("1.part", "port 1\ntimeout 1\nmaxclients 1\n");
  Write("2.part", "timeout 2\n");
  const Config config =
      Parse("dir " + folder_ + "\nport 9\ninclude *.part\ninclude absent/*\nmaxclients 9\n").value();
  EXPECT_EQ(config.port, 1);
  EXPECT_EQ(config.idle_timeout, 2);
  EXPECT_EQ(config.max_clients, 9);
}

TEST_F(ConfigTest, AMistakeIsNamedWithItsLine) {
  EXPECT_THAT(Refusal("port 1\n\nmaxmemroy 1gb\n"),
              EndsWith(R"(redis.conf:3: unknown setting "maxmemroy"; the nearest is "maxmemory")"));
  EXPECT_THAT(Refusal("cluster-enable yes\n"), EndsWith(R"(the nearest is "cluster-enabled")"));
  EXPECT_THAT(Refusal("maxmemory lots\n"),
              EndsWith("redis.conf:1: maxmemory: argument must be a memory value"));
  EXPECT_THAT(Refusal("requirepass \"open\n"), EndsWith("redis.conf:1: unbalanced quotes"));
  EXPECT_THAT(Refusal("requirepass two words\n"),
              testing::HasSubstr("redis.conf:1: requirepass: takes one value"));
  EXPECT_THAT(Refusal("", {"--port"}), "the command line: port: needs a value");
  EXPECT_THAT(Refusal("include " + Write("other", "\nport x\n")), testing::HasSubstr("other:2: port: "));
  EXPECT_THAT(Refusal("include " + folder_ + "/absent"),
              testing::HasSubstr("redis.conf:1: include: cannot read"));
  EXPECT_THAT(Refusal("include " + folder_ + "/redis.conf"), EndsWith("files include each other"));
}

TEST_F(ConfigTest, WhatWouldBeUnsafeToPassOverStopsTheStart) {
  EXPECT_THAT(Refusal("cluster-enabled yes"), EndsWith("must be one of the following: no, emulated"));
  EXPECT_THAT(Refusal("loadmodule /lib/any.so"), EndsWith("loadmodule: Cairn cannot load modules"));
}

TEST_F(ConfigTest, SettingsWithNoEffectAreRemembered) {
  EXPECT_THAT(Parse("hz 50\nhz 60\nport 1\ncluster-node-timeout 1\noom-score-adj-values 0 200 800\n")->inert,
              ElementsAre(Key("cluster-node-timeout"), Key("hz"), Key("oom-score-adj-values")));
}

TEST_F(ConfigTest, ARewriteChangesOnlyTheLinesOfWhatWasOverridden) {
  const std::string text = "# Ours\r\nMAXMEMORY 1gb\r\ntimeout 1\r\nport 1\r\ntimeout 2\r\n";
  const Config config = Parse(text, {"--timeout", "3", "--requirepass", "a \"b\""}).value();
  const std::string rewritten = RewriteConfig(text, config, {});
  EXPECT_EQ(rewritten,
            "# Ours\r\nMAXMEMORY 1gb\r\ntimeout 3\r\nport 1\r\n# Added by CONFIG REWRITE\r\nrequirepass \"a "
            "\\\"b\\\"\"\r\n");
  EXPECT_EQ(RewriteConfig(rewritten, config, {}), rewritten);
}

TEST_F(ConfigTest, ARewriteOutranksIncludedFiles) {
  const std::string text = "timeout 1\ninclude " + Write("other", "timeout 2\nsave 1 1\n") + "\n";
  const Config config = Parse(text, {"--timeout", "3", "--save", "", "--save", "5", "5"}).value();
  const Config again = Parse(RewriteConfig(text, config, {})).value();
  EXPECT_EQ(again.idle_timeout, 3);
  EXPECT_EQ(FindSetting("save")->get(again), "5 5");
}

TEST_F(ConfigTest, EverySettingSurvivesARewrite) {
  Config config = Parse("threads 2\nsave 1 2 3 4\nnotify-keyspace-events KEA\nmaxmemory 1mb").value();
  for (const Setting& setting : Settings()) {
    if (setting.get) config.overridden.insert(setting.name);
  }
  const absl::StatusOr<Config> again = Parse(RewriteConfig("", config, {}));
  ASSERT_EQ(again.status(), absl::OkStatus());
  for (const std::string_view name : config.overridden)
    EXPECT_EQ(FindSetting(name)->get(*again), FindSetting(name)->get(config)) << name;
}

}  // namespace
}  // namespace cairn::test
