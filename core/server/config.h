// The server's settings. One table names each for the file, the command line, CONFIG and the manual.
#pragma once

#include <array>
#include <climits>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/engine/engine.h"
#include "core/server/keyspace_events.h"
#include "io/loop.h"
#include "io/tls.h"

namespace cairn {

// Zero is no limit.
struct OutputLimit {
  uint64_t hard_bytes = 0;
  uint64_t soft_bytes = 0;
  int64_t soft_seconds = 0;
};
enum ClientClass : uint8_t { kNormalClient, kReplicaClient, kSubscriber };
using OutputLimits = std::array<OutputLimit, 3>;  // By ClientClass.

enum class LogLevel : uint8_t { kDebug, kVerbose, kNotice, kWarning, kNothing };
enum class Supervisor : uint8_t { kNone, kSystemd, kAuto };

// One line of a configuration file, or one flag.
struct Directive {
  std::string name;
  std::vector<std::string> words;
  std::string where;  // To begin a message with.
};

struct TlsConfig {
  enum class UserFrom : uint8_t { kNothing, kCommonName };

  int64_t port = 0;
  io::TlsOptions options;
  UserFrom user_from = UserFrom::kNothing;
  // For outgoing connections, in place of the server's own.
  std::string client_certificate_file;
  std::string client_key_file;
  std::string client_key_password;
  bool for_replication = false;
  bool for_migration = false;

  // From Config::LoadTls(). Each is null unless a setting calls for it.
  std::shared_ptr<const io::TlsContext> incoming;
  std::shared_ptr<const io::TlsContext> outgoing;
};

// A name or address that is safe to put in a line of INFO or of the configuration file.
bool IsHostName(std::string_view text);

struct PrimaryAddress {
  static std::optional<PrimaryAddress> Parse(std::string_view host, std::string_view port);
  bool operator==(const PrimaryAddress&) const = default;

  std::string host;
  int64_t port = 0;
};

struct ReplicationConfig {
  std::optional<PrimaryAddress> primary;
  std::string user;
  std::string password;
  int64_t timeout_seconds = 60;
  bool serves_stale_data = true;
  int64_t priority = 100;
  bool is_announced = true;
  std::string announced_host;
  int64_t announced_port = 0;

  int64_t min_replicas = 0;
  int64_t max_lag_seconds = 10;
  int64_t acks = 0;
  int64_t acks_timeout_millis = 5000;
};

enum class ClusterMode : uint8_t { kOff, kEmulated };

struct Config {
  std::vector<std::string> bind = {"127.0.0.1", "-::1"};  // An address after "-" may be absent.
  int64_t port = 6379;
  std::string unix_socket;
  int64_t unix_socket_mode = 0;
  int64_t tcp_backlog = 4096;
  int64_t tcp_keepalive = 300;
  TlsConfig tls;
  int64_t http_port = 0;
  std::vector<std::string> http_bind = {"127.0.0.1", "-::1"};
  bool protected_mode = true;
  std::string password;
  uint64_t password_changes = 0;  // Setting the same one again also takes effect.
  std::string acl_file;
  int64_t acl_log_length = 128;
  int64_t max_clients = 10000;
  int64_t most_clients = INT_MAX;  // That the limit on open files has room for.
  int64_t idle_timeout = 0;
  int64_t poll_micros = 30;
  uint64_t max_bulk_bytes = 512 << 20;
  uint64_t max_input_bytes = 1 << 30;
  OutputLimits output_limits = {{{}, {256 << 20, 64 << 20, 60}, {32 << 20, 8 << 20, 60}}};

  KeyspaceEvents keyspace_events;
  int64_t max_tracked_keys = 1'000'000;
  int64_t slowlog_micros = 10'000;
  int64_t slowlog_entries = 128;
  int64_t slowlog_arguments = 32;
  uint64_t slowlog_argument_bytes = 128;
  int64_t latency_threshold_millis = 0;
  bool tracks_latency = true;
  std::vector<double> latency_percentiles = {50, 99, 99.9};

  int64_t busy_threshold_millis = 5000;
  uint64_t lua_memory = uint64_t{2} << 30;
  uint64_t tenant_lua_memory = 128 << 20;

  int64_t threads = 0;  // Resolve() fills it in.
  io::Backend backend = io::Backend::kAuto;

  std::vector<std::string> directories = {"."};
  std::optional<bool> append_only;
  std::optional<std::string> save;
  std::optional<uint64_t> max_memory;
  EngineSettings engine;
  uint64_t min_segment_bytes = EngineOptions().min_segment_bytes;

  std::string rdb_file = "dump.rdb";
  bool compresses_rdb = true;
  std::string aof_directory = "appendonlydir";
  std::string aof_file = "appendonly.aof";
  bool loads_truncated_aof = true;

  ReplicationConfig replication;
  ClusterMode cluster_mode = ClusterMode::kOff;
  std::string cluster_host;
  int64_t cluster_port = 0;

  bool daemonize = false;
  Supervisor supervisor = Supervisor::kNone;
  std::string pid_file;
  std::string log_file;
  LogLevel log_level = LogLevel::kNotice;
  bool syslog = false;
  std::string syslog_name = "cairn";
  uint8_t syslog_facility = 0;  // local0 to local7, or 8 for user.

  std::vector<Directive> users;
  std::vector<Directive> renamed_commands;

  // The settings that have been given and have no effect, by name.
  std::map<std::string, std::string, std::less<>> inert;

  std::string file;  // Absolute, or empty if there is none.
  // What flags and CONFIG SET have set, and so CONFIG REWRITE has to write.
  std::set<std::string_view> overridden;

  // As in Redis, a relative path starts from the data directory.
  std::string Locate(const std::string& path) const;

  // As in Redis, `save ""` without `appendonly yes` keeps no files.
  bool keeps_files() const { return append_only.value_or(false) || !save || !save->empty(); }
  // The least time that the slow log or the latency monitor wants to hear of.
  int64_t slow_micros() const {
    return std::min(slowlog_micros < 0 ? INT64_MAX : slowlog_micros,
                    latency_threshold_millis == 0 ? INT64_MAX : latency_threshold_millis * 1000);
  }
  bool times_every_command() const { return slow_micros() < 1000 || latency_threshold_millis > 0; }
  // Fills in the defaults that depend on the machine.
  void Resolve();
  // Reads the certificates and keys, also if their names are as they were. Blocks.
  absl::Status LoadTls();
  EngineOptions ForEngine() const;
};

struct Setting {
  // kByRestart is one that CONFIG SET may only give the value that it has.
  enum class Change : uint8_t { kAtStart, kByRestart, kAnyTime };
  // How many words a line of the file gives it. Lines of kAddedWords add up, until an empty one.
  enum class Form : uint8_t { kWord, kWords, kAddedWords };

  std::string_view name;
  std::string_view alias;
  Change change = Change::kAnyTime;
  std::string_view group;  // Empty for a setting that has no effect.
  std::string_view help;
  std::string values;  // What it takes, for the manual.
  Form form = Form::kWord;
  bool secret = false;
  bool common = false;  // The short --help shows it.
  // The error's message says what the value should be.
  std::function<absl::Status(Config&, std::string_view)> set;
  std::function<std::string(const Config&)> get;
  // In place of those two, for one that is a list of lines and is unknown to CONFIG.
  std::function<absl::Status(Config&, const Directive&)> add;
};

std::span<const Setting> Settings();
// By name or alias, in any letter case.
const Setting* FindSetting(std::string_view name);

}  // namespace cairn
