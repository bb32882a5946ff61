#include "core/server/info_writer.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace cairn {
namespace {

constexpr std::string_view kTitles[] = {
    "Server", "Clients", "Memory",       "Persistence", "Threads",      "Stats",   "Replication",
    "CPU",    "Modules", "Commandstats", "Errorstats",  "Latencystats", "Cluster", "Keyspace"};

bool IsByDefault(std::string_view title) { return title != "Commandstats" && title != "Latencystats"; }

}  // namespace

InfoWriter::InfoWriter(Args wanted) {
  const auto asks_for = [&](std::string_view word) {
    return std::any_of(wanted.rest().begin(), wanted.rest().end(),
                       [&](auto given) { return IsWord(given, word); });
  };
  const bool all = asks_for("ALL") || asks_for("EVERYTHING");
  const bool usual = wanted.empty() || asks_for("DEFAULT");
  for (const std::string_view title : kTitles) {
    parts_.push_back(
        {title, all || (usual && IsByDefault(title)) || asks_for(absl::AsciiStrToUpper(std::string(title)))});
  }
}

bool InfoWriter::Section(std::string_view title) {
  const auto found =
      std::find_if(parts_.begin(), parts_.end(), [&](const Part& part) { return part.title == title; });
  CHECK(found != parts_.end()) << title;
  current_ = &*found;
  return found->wanted;
}

void InfoWriter::AddLine(std::string line) {
  std::replace_if(
      line.begin(), line.end(), [](char byte) { return byte == '\r' || byte == '\n'; }, ' ');
  current_->lines += line + "\r\n";
}

std::string InfoWriter::Text() const {
  std::string text;
  for (const Part& part : parts_) {
    if (part.wanted) text += fmt::format("{}# {}\r\n{}", text.empty() ? "" : "\r\n", part.title, part.lines);
  }
  return text;
}

}  // namespace cairn
