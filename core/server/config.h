// The server's settings. One table names each for the command line and for CONFIG.
#pragma once

#include <climits>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/engine/engine.h"
#include "io/loop.h"

namespace cairn {

struct Config {
  std::vector<std::string> bind = {"127.0.0.1", "-::1"};  // An address after "-" may be absent.
  int64_t port = 6379;
  std::string unix_socket;
  int64_t unix_socket_mode = 0;
  int64_t tcp_backlog = 4096;
  int64_t tcp_keepalive = 300;
  bool protected_mode = true;
  std::string password;
  uint64_t password_changes = 0;  // Setting the same one again also takes effect.
  std::string acl_file;
  int64_t acl_log_length = 128;
  int64_t max_clients = 10000;
  int64_t most_clients = INT_MAX;  // That the limit on open files has room for.
  int64_t idle_timeout = 0;
  uint64_t max_bulk_bytes = 512 << 20;
  uint64_t max_input_bytes = 1 << 30;

  int64_t threads = 0;  // Resolve() fills it in.
  io::Backend backend = io::Backend::kAuto;

  std::vector<std::string> directories = {"."};
  std::optional<bool> append_only;
  std::optional<std::string> save;
  std::optional<uint64_t> max_memory;
  EngineSettings engine;
  uint64_t min_segment_bytes = EngineOptions().min_segment_bytes;

  // Settings that tune only Redis's internals, by name.
  std::map<std::string, std::string, std::less<>> inert;

  // As in Redis, `save ""` without `appendonly yes` keeps no files.
  bool keeps_files() const { return append_only.value_or(false) || !save || !save->empty(); }
  // Fills in the defaults that depend on the machine.
  void Resolve();
  EngineOptions ForEngine() const;
};

struct Setting {
  enum class Change : uint8_t { kAtStart, kAnyTime };

  std::string_view name;
  std::string_view alias;
  Change change = Change::kAnyTime;
  std::string_view group;  // Empty for a setting that has no effect.
  std::string_view help;
  bool secret = false;
  // The error's message says what the value should be.
  std::function<absl::Status(Config&, std::string_view)> set;
  std::function<std::string(const Config&)> get;
};

std::span<const Setting> Settings();
// By name or alias, in any letter case.
const Setting* FindSetting(std::string_view name);

}  // namespace cairn
