#include "core/server/config.h"

#include <sched.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "absl/strings/ascii.h"
#include "core/store/hash.h"
#include "io/try.h"
#include "resp/text.h"

namespace cairn {
namespace {

int64_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
}

// The machine's, or less if this process's control group or one above it says so.
uint64_t UsableMemory() {
  uint64_t least = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const auto consider = [&](const std::filesystem::path& file) {
    if (uint64_t limit = 0; std::ifstream(file) >> limit) least = std::min(least, limit);
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (auto group = std::filesystem::path(line.substr(line.find(":/") + 1)).relative_path();;
         group = group.parent_path()) {
      consider(root / group / (unified ? "memory.max" : "memory.limit_in_bytes"));
      if (group.empty()) break;
    }
  }
  return least;
}

}  // namespace

bool IsHostName(std::string_view text) {
  constexpr size_t kMaxBytes = 255;
  return !text.empty() && text.size() <= kMaxBytes && std::all_of(text.begin(), text.end(), [](char byte) {
    return absl::ascii_isalnum(byte) || std::string_view(".-_:%").find(byte) != std::string_view::npos;
  });
}

std::optional<PrimaryAddress> PrimaryAddress::Parse(std::string_view host, std::string_view port) {
  const int64_t number = resp::ParseInteger(port).value_or(-1);
  if (!IsHostName(host) || number < 0 || number > UINT16_MAX) return std::nullopt;
  return PrimaryAddress{std::string(host), number};
}

void Config::Resolve() {
  if (threads == 0) threads = std::min<int64_t>(UsableCores(), kPartitions);
  if (!max_memory) max_memory = UsableMemory() / 4 * 3;
}

std::string Config::Locate(const std::string& path) const {
  return path.empty() || directories.front() == "."
             ? path
             : (std::filesystem::path(directories.front()) / path).string();
}

absl::Status Config::LoadTls() {
  const bool connects = tls.for_replication || tls.for_migration;
  io::TlsOptions options = tls.options;
  if (tls.port != 0 && (options.certificate_file.empty() || options.key_file.empty()))
    return absl::InvalidArgumentError("tls-port needs tls-cert-file and tls-key-file");
  const bool verifies = connects || (tls.port != 0 && options.verify != io::TlsOptions::Verify::kNever);
  if (verifies && options.authority_file.empty() && options.authority_directory.empty())
    return absl::InvalidArgumentError(
        "tls-auth-clients, tls-replication and tls-cluster need tls-ca-cert-file or tls-ca-cert-dir");
  for (std::string* path : {&options.certificate_file, &options.key_file, &options.authority_file,
                            &options.authority_directory, &options.dh_file}) {
    *path = Locate(*path);
  }
  tls.incoming = tls.port != 0 ? TRY(io::TlsContext::Load(io::TlsContext::Role::kServer, options)) : nullptr;

  options.verify = io::TlsOptions::Verify::kAlways;
  if (!tls.client_certificate_file.empty()) {
    options.certificate_file = Locate(tls.client_certificate_file);
    options.key_file = Locate(tls.client_key_file);
    options.key_password = tls.client_key_password;
  }
  tls.outgoing = connects ? TRY(io::TlsContext::Load(io::TlsContext::Role::kClient, options)) : nullptr;
  return absl::OkStatus();
}

EngineOptions Config::ForEngine() const {
  EngineOptions options{
      .workers = static_cast<size_t>(threads), .min_segment_bytes = min_segment_bytes, .settings = engine};
  options.settings.max_memory = max_memory.value_or(0);
  if (keeps_files()) options.directories = directories;
  return options;
}

const Setting* FindSetting(std::string_view name) {
  const auto is = [&](std::string_view known) {
    return !known.empty() && known.size() == name.size() &&
           strncasecmp(known.data(), name.data(), name.size()) == 0;
  };
  for (const Setting& setting : Settings()) {
    if (is(setting.name) || is(setting.alias)) return &setting;
  }
  return nullptr;
}

}  // namespace cairn
