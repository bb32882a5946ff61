// The table of settings.
#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "core/server/config.h"
#include "core/server/setting_values.h"
#include "io/try.h"
#include "resp/text.h"

namespace cairn {
namespace {

using Change = Setting::Change;

struct Value {
  std::function<absl::Status(Config&, std::string_view)> set;
  std::function<std::string(const Config&)> get;
};

// `field` picks a member out of a Config, const or not.
// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot be put in parentheses.
#define FIELD(member) \
  [](auto& config) -> auto& { return config.member; }
// NOLINTEND(bugprone-macro-parentheses)

template <typename Field, typename Parse, typename Show>
Value Make(Field field, Parse parse, Show show) {
  return {[=](Config& config, std::string_view text) -> absl::Status {
            field(config) = TRY(parse(text));
            return absl::OkStatus();
          },
          [=](const Config& config) { return std::string(show(field(config))); }};
}

std::string_view YesNo(bool value) { return value ? "yes" : "no"; }

template <typename Field>
Value Flag(Field field) {
  return Make(field, ParseYesNo, YesNo);
}

template <typename Field>
Value Number(Field field, int64_t least, int64_t most = INT_MAX) {
  return Make(
      field, [=](std::string_view text) { return ParseBounded(text, least, most); },
      [](int64_t value) { return std::to_string(value); });
}

template <typename Field>
Value Bytes(Field field, uint64_t least = 0) {
  return Make(
      field, [=](std::string_view text) { return ParseBytes(text, least); },
      [](const std::optional<uint64_t>& value) { return std::to_string(value.value_or(0)); });
}

template <typename Field>
Value Text(Field field) {
  return Make(
      field, [](std::string_view text) { return absl::StatusOr<std::string>(std::string(text)); },
      [](const std::string& value) { return value; });
}

// `names` are in the order of the enumeration.
template <typename Field>
Value Choice(Field field, const std::vector<std::string_view>& names) {
  using Enum = std::decay_t<decltype(field(std::declval<Config&>()))>;
  return Make(
      field,
      [=](std::string_view text) -> absl::StatusOr<Enum> {
        return static_cast<Enum>(TRY(ParseChoice(text, names)));
      },
      [=](Enum value) { return names[static_cast<size_t>(value)]; });
}

// Not empty, and split at `separator`.
template <typename Field>
Value List(Field field, char separator) {
  const auto parse = [=](std::string_view text) -> absl::StatusOr<std::vector<std::string>> {
    std::vector<std::string> items;
    for (size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
      end = std::min(text.find(separator), text.size());
      if (end > 0) items.emplace_back(text.substr(0, end));
    }
    if (items.empty()) return absl::InvalidArgumentError("argument must not be empty");
    return items;
  };
  return Make(field, parse, [=](const std::vector<std::string>& items) {
    return fmt::to_string(fmt::join(items, std::string(1, separator)));
  });
}

Value OctalMode() {
  const auto parse = [](std::string_view text) -> absl::StatusOr<int64_t> {
    int64_t mode = -1;
    if (std::from_chars(text.begin(), text.end(), mode, 8).ptr == text.end() && mode >= 0 && mode <= 0777)
      return mode;
    return absl::InvalidArgumentError("argument must be an octal mode up to 777");
  };
  return Make(FIELD(unix_socket_mode), parse, [](int64_t mode) { return fmt::format("{:o}", mode); });
}

Value Password() {
  return {[](Config& config, std::string_view text) {
            config.password = text;
            ++config.password_changes;
            return absl::OkStatus();
          },
          Text(FIELD(password)).get};
}

Value AppendOnly() {
  return {Make(FIELD(append_only), ParseYesNo, [](auto) { return ""; }).set,
          [](const Config& config) { return std::string(YesNo(config.keeps_files())); }};
}

Value SaveRules() {
  const auto parse = [](std::string_view text) -> absl::StatusOr<std::string> {
    const auto words = resp::SplitWords(text);
    const auto is_count = [](const std::string& word) { return resp::ParseInteger(word) >= 0; };
    if (!words || words->size() % 2 != 0 || !std::all_of(words->begin(), words->end(), is_count)) {
      return absl::InvalidArgumentError("Invalid save parameters");
    }
    return fmt::to_string(fmt::join(*words, " "));
  };
  return Make(FIELD(save), parse, [](const std::optional<std::string>& rules) { return rules.value_or(""); });
}

Value OutputLimitsByClass() {
  return {[](Config& config, std::string_view text) -> absl::Status {
            config.output_limits = TRY(ParseOutputLimits(text, config.output_limits));
            return absl::OkStatus();
          },
          [](const Config& config) { return ShowOutputLimits(config.output_limits); }};
}

Value Percentiles() {
  return Make(FIELD(latency_percentiles), ParsePercentiles,
              [](const std::vector<double>& values) { return fmt::to_string(fmt::join(values, " ")); });
}

Value Fixed(std::string_view only) {
  return {[=](Config&, std::string_view text) {
            return text == only ? absl::OkStatus()
                                : absl::InvalidArgumentError(fmt::format("Cairn supports only {}", only));
          },
          [=](const Config&) { return std::string(only); }};
}

class SettingTable {
 public:
  SettingTable();
  std::vector<Setting> settings;

 private:
  Setting& Add(std::string_view name, Change change, Value value, std::string_view help) {
    return settings.emplace_back(Setting{.name = name,
                                         .change = change,
                                         .group = group_,
                                         .help = help,
                                         .set = std::move(value.set),
                                         .get = std::move(value.get)});
  }
  // These tune only Redis's internals. A value is checked, and kept as Redis would spell it.
  using Spelled = absl::StatusOr<std::string>;
  using Spelling = std::function<Spelled(std::string_view)>;
  void AddInert(std::string_view name, const Spelling& spell, std::string_view initial,
                std::string_view alias = {});
  void AddInertSettings();

  std::string_view group_;
};

void SettingTable::AddInert(std::string_view name, const Spelling& spell, std::string_view initial,
                            std::string_view alias) {
  const auto set = [=](Config& config, std::string_view text) -> absl::Status {
    config.inert[std::string(name)] = TRY(spell(text));
    return absl::OkStatus();
  };
  const auto get = [=](const Config& config) {
    const auto found = config.inert.find(name);
    return found == config.inert.end() ? std::string(initial) : found->second;
  };
  Add(name, Change::kAnyTime, {set, get}, {}).alias = alias;
}

SettingTable::SettingTable() {
  group_ = "Network";
  Add("bind", Change::kAtStart, List(FIELD(bind), ' '), "Addresses to listen on");
  Add("port", Change::kAtStart, Number(FIELD(port), 0, 65535), "TCP port, or 0 for none");
  Add("unixsocket", Change::kAtStart, Text(FIELD(unix_socket)), "Path of a Unix socket to listen on");
  Add("unixsocketperm", Change::kAtStart, OctalMode(), "Its mode, in octal");
  Add("tcp-backlog", Change::kAtStart, Number(FIELD(tcp_backlog), 0),
      "Connections that may wait to be accepted");
  Add("tcp-keepalive", Change::kAnyTime, Number(FIELD(tcp_keepalive), 0),
      "Seconds before probing a silent peer");
  Add("timeout", Change::kAnyTime, Number(FIELD(idle_timeout), 0),
      "Seconds before closing an idle client, or 0");
  Add("maxclients", Change::kAnyTime, Number(FIELD(max_clients), 1), "Most connections at once");
  Add("proto-max-bulk-len", Change::kAnyTime, Bytes(FIELD(max_bulk_bytes), 1 << 20), "Largest argument");
  Add("client-query-buffer-limit", Change::kAnyTime, Bytes(FIELD(max_input_bytes), 1 << 20),
      "Most input that one client may have waiting");
  Add("client-output-buffer-limit", Change::kAnyTime, OutputLimitsByClass(),
      "Most messages that one client may leave unread, by class");

  group_ = "Messages";
  Add("notify-keyspace-events", Change::kAnyTime,
      Make(FIELD(keyspace_events), KeyspaceEvents::Parse, std::mem_fn(&KeyspaceEvents::Letters)),
      "Which changes to publish");
  Add("tracking-table-max-keys", Change::kAnyTime, Number(FIELD(max_tracked_keys), 0, INT64_MAX),
      "Most keys tracked for one namespace's caches, or 0");

  group_ = "Monitoring";
  Add("slowlog-log-slower-than", Change::kAnyTime, Number(FIELD(slowlog_micros), -1, INT64_MAX),
      "Microseconds that make a command slow, or -1");
  Add("slowlog-max-len", Change::kAnyTime, Number(FIELD(slowlog_entries), 0, INT64_MAX),
      "Entries in each namespace's slow log");
  Add("slowlog-entry-max-argc", Change::kAnyTime, Number(FIELD(slowlog_arguments), 2),
      "Arguments that an entry keeps");
  Add("slowlog-entry-max-string-len", Change::kAnyTime, Bytes(FIELD(slowlog_argument_bytes), 1),
      "Bytes that it keeps of each");
  Add("latency-monitor-threshold", Change::kAnyTime, Number(FIELD(latency_threshold_millis), 0),
      "Milliseconds that LATENCY records, or 0");
  Add("latency-tracking", Change::kAnyTime, Flag(FIELD(tracks_latency)), "Keep a histogram for each command");
  Add("latency-tracking-info-percentiles", Change::kAnyTime, Percentiles(), "What INFO latencystats shows");

  group_ = "Security";
  Add("requirepass", Change::kAnyTime, Password(), "Password of the default user").secret = true;
  Add("aclfile", Change::kAtStart, Text(FIELD(acl_file)), "File of users, read when it has been edited")
      .secret = true;
  Add("acllog-max-len", Change::kAnyTime, Number(FIELD(acl_log_length), 0), "Refusals that ACL LOG keeps");
  Add("protected-mode", Change::kAnyTime, Flag(FIELD(protected_mode)),
      "Without a password, serve only this machine");

  group_ = "Storage";
  Add("dir", Change::kAtStart, List(FIELD(directories), ','),
      "Data directory, or several with commas between");
  Add("appendfsync", Change::kAnyTime, Choice(FIELD(engine.sync), {"always", "everysec", "no"}),
      "When the log is synced");
  Add("save", Change::kAnyTime, SaveRules(), "\"\" keeps no files, unless appendonly is yes");
  Add("appendonly", Change::kAnyTime, AppendOnly(), "yes keeps files even with save \"\"");
  Add("checkpoint-min-log-size", Change::kAnyTime,
      Bytes(FIELD(engine.min_checkpoint_interval_bytes), 1 << 16),
      "Least growth of the log between checkpoints");
  Add("segment-min-size", Change::kAtStart, Bytes(FIELD(min_segment_bytes), 1 << 16),
      "Size of a small store's files");
  Add("scrub-interval", Change::kAnyTime, Number(FIELD(engine.scrub_interval_seconds), 0),
      "Seconds between checks of all data on disk, or 0");
  Add("databases", Change::kAtStart, Fixed("16"), "Databases in each namespace");

  group_ = "Memory";
  Add("maxmemory", Change::kAnyTime, Bytes(FIELD(max_memory)),
      "Memory to stay within; by default 3/4 of all");
  Add("maxmemory-policy", Change::kAnyTime,
      Choice(FIELD(engine.eviction),
             {"noeviction", "allkeys-lru", "allkeys-lfu", "allkeys-lrm", "allkeys-random", "volatile-lru",
              "volatile-lfu", "volatile-lrm", "volatile-random", "volatile-ttl"}),
      "Which keys to evict; noeviction moves values to disk");
  Add("maxdisk", Change::kAnyTime, Bytes(FIELD(engine.max_disk)), "Disk to stay within, or 0");

  group_ = "Scripts";
  Add("busy-reply-threshold", Change::kAnyTime,
      Number(FIELD(busy_threshold_millis), 0, INT64_MAX / 1'000'000),
      "Milliseconds before others get -BUSY, or a tenant's script is undone")
      .alias = "lua-time-limit";
  Add("lua-memory-limit", Change::kAnyTime, Bytes(FIELD(lua_memory), 1 << 20),
      "Memory for one namespace's scripts");
  Add("lua-tenant-memory-limit", Change::kAnyTime, Bytes(FIELD(tenant_lua_memory), 1 << 20),
      "The same, for users that are bound to it");

  group_ = "Threads";
  Add("threads", Change::kAtStart, Number(FIELD(threads), 1, kPartitions),
      "Workers; by default one for each core");
  Add("io-backend", Change::kAtStart, Choice(FIELD(backend), {"auto", "io_uring", "epoll"}), "How to do I/O");

  group_ = {};
  AddInertSettings();
}

void SettingTable::AddInertSettings() {
  const Spelling flag = [](std::string_view text) -> Spelled {
    return std::string(YesNo(TRY(ParseYesNo(text))));
  };
  const Spelling bytes = [](std::string_view text) -> Spelled {
    return std::to_string(TRY(ParseBytes(text)));
  };
  const auto number = [](int64_t least, int64_t most = INT_MAX) -> Spelling {
    return [=](std::string_view text) -> Spelled {
      return std::to_string(TRY(ParseBounded(text, least, most)));
    };
  };
  const Spelling count = number(0, INT64_MAX);
  const Spelling sanitizing = [](std::string_view text) -> Spelled {
    constexpr std::string_view kNames[] = {"no", "yes", "clients"};
    return std::string(kNames[TRY(ParseChoice(text, kNames))]);
  };

  for (const std::string_view name :
       {"activerehashing", "aof-load-truncated", "aof-rewrite-incremental-fsync", "aof-use-rdb-preamble",
        "dynamic-hz", "jemalloc-bg-thread", "rdb-save-incremental-fsync", "rdbchecksum", "rdbcompression",
        "stop-writes-on-bgsave-error"}) {
    AddInert(name, flag, "yes");
  }
  for (const std::string_view name :
       {"activedefrag", "lazyfree-lazy-eviction", "lazyfree-lazy-expire", "lazyfree-lazy-server-del",
        "lazyfree-lazy-user-del", "lazyfree-lazy-user-flush", "no-appendfsync-on-rewrite"}) {
    AddInert(name, flag, "no");
  }
  AddInert("active-defrag-cycle-max", number(1, 99), "25");
  AddInert("active-defrag-cycle-min", number(1, 99), "1");
  AddInert("active-defrag-ignore-bytes", bytes, "104857600");
  AddInert("active-defrag-max-scan-fields", number(1, INT64_MAX), "1000");
  AddInert("active-defrag-threshold-lower", number(0, 1000), "10");
  AddInert("active-defrag-threshold-upper", number(0, 1000), "100");
  AddInert("active-expire-effort", number(1, 10), "1");
  AddInert("auto-aof-rewrite-min-size", bytes, "67108864");
  AddInert("auto-aof-rewrite-percentage", number(0), "100");
  AddInert("hash-max-listpack-entries", count, "512", "hash-max-ziplist-entries");
  AddInert("hash-max-listpack-value", bytes, "64", "hash-max-ziplist-value");
  AddInert("hll-sparse-max-bytes", bytes, "3000");
  AddInert("hz", number(0), "10");
  AddInert("lfu-decay-time", number(0), "1");
  AddInert("lfu-log-factor", number(0), "10");
  AddInert("list-compress-depth", number(0), "0");
  AddInert("list-max-listpack-size", number(INT_MIN), "-2", "list-max-ziplist-size");
  AddInert("lookahead", number(1), "16");
  AddInert("max-new-connections-per-cycle", number(1, 1000), "10");
  AddInert("maxmemory-eviction-tenacity", number(0, 100), "10");
  AddInert("maxmemory-samples", number(1, 64), "5");
  AddInert("replica-lazy-flush", flag, "no", "slave-lazy-flush");
  AddInert("sanitize-dump-payload", sanitizing, "no");
  AddInert("set-max-intset-entries", count, "512");
  AddInert("set-max-listpack-entries", count, "128");
  AddInert("set-max-listpack-value", count, "64");
  AddInert("stream-node-max-bytes", bytes, "4096");
  AddInert("stream-node-max-entries", count, "100");
  AddInert("zset-max-listpack-entries", count, "128", "zset-max-ziplist-entries");
  AddInert("zset-max-listpack-value", bytes, "64", "zset-max-ziplist-value");
}

}  // namespace

std::span<const Setting> Settings() {
  static const SettingTable table;
  return table.settings;
}

}  // namespace cairn
