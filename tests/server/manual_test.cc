// docs/commands.md is made from the command table. Run with CAIRN_WRITE_DOCS=1 to write it anew.
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/server/server.h"
#include "tests/support/server_test.h"

namespace cairn::test {
namespace {

std::string Manual(const CommandTable& table) {
  std::map<std::string_view, std::map<std::string_view, const CommandInfo*>> groups;
  for (const CommandInfo& command : table.all()) {
    const bool has_handler = command.run.on_data() != nullptr || command.run.on_session() != nullptr;
    if (has_handler) groups[command.group][command.name] = &command;
  }
  std::string text =
      "# Commands\n\nThis page is made from the command table. A command that is marked * reaches the whole "
      "server, so\n"
      "a user that is bound to a namespace may not run it. See also [differences.md](differences.md).\n";
  for (const auto& [group, commands] : groups) {
    text += fmt::format("\n## {}\n\n| Command | Does |\n|---|---|\n", group);
    for (const auto& [name, command] : commands) {
      const std::string words = absl::StrReplaceAll(absl::AsciiStrToUpper(std::string(name)), {{"|", " "}});
      const std::string syntax = absl::StrReplaceAll(std::string(command->syntax), {{"|", "\\|"}});
      text += fmt::format("| `{}{}{}`{} | {} |\n", words, syntax.empty() ? "" : " ", syntax,
                          command->run.reaches_whole_server() ? " *" : "", command->summary);
    }
  }
  return text;
}

using ManualTest = ServerTest;

TEST_F(ManualTest, ListsTheCommandsThatThereAre) {
  const std::string path = CAIRN_SOURCE_DIR "/docs/commands.md";
  const std::string manual = Manual(server().commands());
  if (std::getenv("CAIRN_WRITE_DOCS") != nullptr) std::ofstream(path) << manual;
  std::stringstream written;
  written << std::ifstream(path).rdbuf();
  EXPECT_TRUE(written.str() == manual) << "run this test with CAIRN_WRITE_DOCS=1";
}

}  // namespace
}  // namespace cairn::test
