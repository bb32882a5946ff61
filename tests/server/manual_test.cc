// docs/commands.md and docs/settings.md are made from their tables. Run with CAIRN_WRITE_DOCS=1 to write
// them anew.
#include <fmt/format.h>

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

std::string SettingsManual() {
  std::string text =
      "# Settings\n\nThis page is made from the table of settings. Each is a line of the file or a `--flag`; "
      "see\n"
      "[operating.md](operating.md#configuration). CONFIG SET can change those marked *. A size may end in "
      "k, m\n"
      "or g, which are powers of 1000, or in kb, mb or gb.\n";
  std::string inert;
  std::string_view group;
  for (const Setting& setting : Settings()) {
    const std::string names =
        fmt::format(fmt::runtime(setting.alias.empty() ? "`{}`" : "`{}`, `{}`"), setting.name, setting.alias);
    if (setting.group.empty()) {
      const bool line_is_full = inert.empty() || inert.size() - inert.rfind('\n') + names.size() > 108;
      inert += (line_is_full ? "\n" : " ") + names + ",";
      continue;
    }
    const bool unsupported = setting.group == "Unsupported";
    if (std::exchange(group, setting.group) != setting.group) {
      text += fmt::format(
          "\n## {}\n\n{}", group,
          unsupported
              ? "Any other value stops the start.\n\n| Setting | Takes only | Because |\n|---|---|---|\n"
              : "| Setting | Takes | Default | Meaning |\n|---|---|---|---|\n");
    }
    const std::string initial =
        setting.get && setting.help.find("by default") == std::string_view::npos ? setting.get(Config()) : "";
    text += unsupported ? fmt::format("| {} | {} | {} |\n", names, setting.values, setting.help)
                        : fmt::format("| {}{} | {} | {} | {} |\n", names,
                                      setting.change == Setting::Change::kAnyTime ? " *" : "", setting.values,
                                      initial.empty() ? "" : '`' + initial + '`', setting.help);
  }
  return text +
         "\n## No effect\n\nThese are accepted and read back, and the log lists those that were given. A "
         "file may also have any\nother `cluster-*` setting. They are" +
         inert.substr(0, inert.size() - 1) + ".\n";
}

void ExpectPage(const std::string& name, const std::string& text) {
  const std::string path = CAIRN_SOURCE_DIR "/docs/" + name;
  if (std::getenv("CAIRN_WRITE_DOCS") != nullptr) std::ofstream(path) << text;
  std::stringstream written;
  written << std::ifstream(path).rdbuf();
  EXPECT_TRUE(written.str() == text) << "run this test with CAIRN_WRITE_DOCS=1";
}

using ManualTest = ServerTest;

TEST_F(ManualTest, ListsTheCommandsThatThereAre) { ExpectPage("commands.md", Manual(server().commands())); }

TEST_F(ManualTest, ListsTheSettingsThatThereAre) { ExpectPage("settings.md", SettingsManual()); }

}  // namespace
}  // namespace cairn::test
