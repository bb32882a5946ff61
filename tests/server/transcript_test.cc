// Runs the redis-cli transcripts in the manual.
#include <fstream>

#include "absl/strings/str_replace.h"
#include "resp/text.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

// As redis-cli shows it, if it is not nested.
std::string Shown(const Response& reply) {
  switch (reply.type) {
    case ':': return fmt::format("(integer) {}\n", reply.text);
    case '-': return fmt::format("(error) {}\n", reply.text);
    case '$': return resp::Quote(reply.text) + '\n';
    case '*': break;
    default: return reply.text + '\n';
  }
  std::string text;
  for (size_t i = 0; i < reply.items.size(); ++i) text += fmt::format("{}) {}", i + 1, Shown(reply.items[i]));
  return text;
}

using TranscriptTest = ServerTest;

TEST_F(TranscriptTest, DataModelingShowsWhatTheServerAnswers) {
  std::vector<std::pair<std::string, std::string>> exchanges;
  std::ifstream page(CAIRN_SOURCE_DIR "/docs/data-modeling.md");
  bool in_transcript = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("```")) {
      in_transcript = line == "```console";
    } else if (in_transcript) {
      line.starts_with("> ") ? void(exchanges.emplace_back(line.substr(2), ""))
                             : void(exchanges.back().second += line + '\n');
    }
  }
  ASSERT_GT(exchanges.size(), 20);
  // The page's versions 41 and 42 stand for the one that VERSION gave and the next.
  std::map<std::string, std::string> versions;
  for (const auto& [command, expected] : exchanges) {
    const Response reply = Call(*resp::SplitWords(absl::StrReplaceAll(command, versions)));
    if (command.starts_with("VERSION"))
      versions = {{"41", reply.text}, {"42", std::to_string(reply.integer() + 1)}};
    EXPECT_EQ(Shown(reply), absl::StrReplaceAll(expected, versions)) << command;
  }
}

}  // namespace
}  // namespace cairn::test
