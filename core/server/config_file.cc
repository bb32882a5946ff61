#include "core/server/config_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <numeric>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "io/file.h"
#include "io/system_error.h"
#include "io/try.h"
#include "resp/text.h"

namespace cairn {
namespace {

using Form = Setting::Form;

constexpr unsigned kDeepestInclude = 16;
constexpr size_t kLargestFileBytes = 64 << 20;
constexpr size_t kLongestShownName = 64;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kAddedHeading = "# Added by CONFIG REWRITE";

// It may be a pipe.
absl::StatusOr<std::string> ReadText(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return io::SystemError(errno, "cannot read", path);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  std::string text;
  for (std::array<char, 16 << 10> buffer; text.size() <= kLargestFileBytes;) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    if (size < 0) return io::SystemError(errno, "cannot read", path);
    if (size == 0) return text;
    text.append(buffer.data(), size);
  }
  return absl::InvalidArgumentError(fmt::format("{} is too large to be a configuration file", path));
}

// Without their line feeds, but with any carriage returns.
std::vector<std::string> LinesOf(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

// None for a comment, and nothing if its quotes do not balance.
std::optional<std::vector<std::string>> WordsIn(const std::string& line) {
  const size_t first = line.find_first_not_of(" \t\r");
  return first == std::string::npos || line[first] == '#' ? std::vector<std::string>()
                                                          : resp::SplitWords(line);
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == b[i - 1] ? 0 : 1)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

std::string_view NearestName(std::string_view typed) {
  std::pair<size_t, std::string_view> nearest(SIZE_MAX, "");
  for (const Setting& setting : Settings()) {
    for (const std::string_view name : {setting.name, setting.alias}) {
      if (!name.empty()) nearest = std::min(nearest, {EditDistance(typed, name), name});
    }
  }
  return nearest.second;
}

absl::Status At(const std::string& where, std::string_view message) {
  return absl::InvalidArgumentError(fmt::format("{}: {}", where, message));
}

std::string Spelled(const std::string& word) {
  const auto is_plain = [](char byte) { return absl::ascii_isgraph(byte) && byte != '"' && byte != '\''; };
  return !word.empty() && std::all_of(word.begin(), word.end(), is_plain) ? word : resp::Quote(word);
}

std::string LineOf(std::string_view name, const std::vector<std::string>& words) {
  std::string line(name);
  for (const std::string& word : words) line.append(" ").append(Spelled(word));
  return line;
}

std::vector<std::string> LinesFor(const Setting& setting, const Config& config, bool follows_include) {
  const std::string value = setting.get(config);
  if (setting.name == "replicaof" && value.empty())
    return follows_include ? std::vector<std::string>{"replicaof no one"} : std::vector<std::string>();
  if (setting.form == Form::kWord || value.empty()) return {LineOf(setting.name, {value})};
  std::vector<std::string> lines = {LineOf(setting.name, absl::StrSplit(value, ' '))};
  if (setting.form == Form::kAddedWords && follows_include)
    lines.insert(lines.begin(), LineOf(setting.name, {""}));
  return lines;
}

absl::Status ReplaceKeepingAccess(const std::string& link, std::string_view text) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(link, error);
  struct stat old {};
  if (error || stat(path.c_str(), &old) != 0)
    return io::SystemError(error ? error.value() : errno, "cannot find", link);
  std::string draft = path.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return io::SystemError(errno, "cannot write beside", link);
  const absl::Cleanup tidy = [&] {
    close(descriptor);
    unlink(draft.c_str());
  };
  // Only root may give a file away. Without its group, the old mode would open it to another.
  const bool same_group =
      fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, -1, old.st_gid) == 0;
  errno = ENOSPC;  // For a short write.
  if (write(descriptor, text.data(), text.size()) != static_cast<ssize_t>(text.size()) ||
      fchmod(descriptor, old.st_mode & (same_group ? 0777 : 0707)) != 0 || fsync(descriptor) != 0 ||
      rename(draft.c_str(), path.c_str()) != 0) {
    return io::SystemError(errno, "cannot write", link);
  }
  return io::SystemFiles().SyncDirectory(path.parent_path());
}

}  // namespace

absl::Status ConfigReader::ReadFile(const std::string& path) {
  size_t number = 0;
  for (const std::string& line : LinesOf(TRY(ReadText(path)))) {
    const std::string where = fmt::format("{}:{}", path, ++number);
    const std::optional<std::vector<std::string>> words = WordsIn(line);
    if (!words) return At(where, "unbalanced quotes");
    if (!words->empty()) TRY(Apply({words->front(), {words->begin() + 1, words->end()}, where}));
  }
  return absl::OkStatus();
}

absl::StatusOr<const Setting*> ConfigReader::Apply(const Directive& directive) {
  const Setting* const setting = FindSetting(directive.name);
  if (setting == nullptr) {
    const std::string name = absl::AsciiStrToLower(directive.name.substr(0, kLongestShownName));
    const std::string_view nearest = NearestName(name);
    // None of these matters while cluster-enabled is refused, unless it is a slip for that one.
    const bool of_cluster = name.starts_with("cluster-") || name.starts_with("slot-migration-");
    if (!of_cluster || EditDistance(name, nearest) <= 2)
      return At(directive.where,
                fmt::format("unknown setting {}; the nearest is \"{}\"", resp::Quote(name), nearest));
    config_.inert[name];
    return nullptr;
  }
  if (setting->name == "include") {
    TRY(Include(directive));
  } else if (const absl::Status status = Set(*setting, directive); !status.ok()) {
    return At(directive.where, fmt::format("{}: {}", setting->name, std::string(status.message())));
  }
  return setting;
}

absl::Status ConfigReader::Set(const Setting& setting, const Directive& directive) {
  if (setting.add) return setting.add(config_, directive);
  if (directive.words.empty()) return absl::InvalidArgumentError("needs a value");
  if (setting.form == Form::kWord && directive.words.size() > 1)
    return absl::InvalidArgumentError(
        "takes one value; quote one that has spaces, and put a comment on a line of its own");
  std::string value = fmt::to_string(fmt::join(directive.words, " "));
  if (setting.form == Form::kAddedWords) {
    std::string& so_far = added_up_[&setting];
    value = so_far = value.empty() || so_far.empty() ? value : so_far + ' ' + value;
  }
  return setting.set(config_, value);
}

absl::Status ConfigReader::Include(const Directive& directive) {
  if (directive.words.size() != 1) return At(directive.where, "include: takes one path");
  if (depth_ == kDeepestInclude) return At(directive.where, "include: files include each other");
  const std::string pattern = config_.Locate(directive.words[0]);
  std::vector<std::string> paths = {pattern};
  if (directive.words[0].find_first_of("*?[") != std::string::npos) {
    glob_t found{};
    const auto is_fatal = [](const char*, int error) { return error == ENOENT ? 0 : 1; };
    const int result = glob(pattern.c_str(), 0, is_fatal, &found);
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    if (result != 0 && result != GLOB_NOMATCH) return At(directive.where, "include: cannot list " + pattern);
  }
  ++depth_;
  const absl::Cleanup leave = [this] { --depth_; };
  for (const std::string& path : paths) {
    if (access(path.c_str(), R_OK) != 0)
      return At(directive.where, std::string(io::SystemError(errno, "include: cannot read", path).message()));
    TRY(ReadFile(path));
  }
  return absl::OkStatus();
}

std::string RewriteConfig(std::string_view text, const Config& config,
                          const std::vector<std::string>& user_lines) {
  const std::vector<std::string> lines = LinesOf(text);
  std::vector<std::string_view> names;  // Of the setting on each line.
  size_t after_includes = 0;
  for (const std::string& line : lines) {
    const auto words = WordsIn(line);
    const Setting* const setting = words && !words->empty() ? FindSetting(words->front()) : nullptr;
    if (names.emplace_back(setting != nullptr ? setting->name : "") == "include")
      after_includes = names.size();
  }

  std::map<std::string_view, std::vector<std::string>> unwritten;
  for (const std::string_view name : config.overridden)
    unwritten[name] = LinesFor(*FindSetting(name), config, after_includes > 0);
  for (const std::string& line : user_lines) {
    std::vector<std::string> words = absl::StrSplit(line, ' ');
    words.erase(words.begin());
    unwritten["user"].push_back(LineOf("user", words));
  }

  const std::string_view ending = !lines.empty() && lines[0].ends_with('\r') ? "\r\n" : "\n";
  std::string rewritten;
  const auto write = [&](std::vector<std::string>& some) {
    for (const std::string& line : std::exchange(some, {})) rewritten.append(line).append(ending);
  };
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto found = unwritten.find(names[i]);
    if (found == unwritten.end()) {
      rewritten.append(lines[i]).append("\n");
    } else if (i >= after_includes) {  // Sooner, an included file could override it.
      write(found->second);
    }
  }
  for (auto& [name, left] : unwritten) {
    if (!left.empty() && rewritten.find(kAddedHeading) == std::string::npos)
      rewritten.append(kAddedHeading).append(ending);
    write(left);
  }
  return rewritten;
}

absl::Status RewriteConfigFile(const Config& config, const std::vector<std::string>& user_lines) {
  return ReplaceKeepingAccess(config.file, RewriteConfig(TRY(ReadText(config.file)), config, user_lines));
}

}  // namespace cairn
