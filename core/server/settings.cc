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
#define FIELD(member) \
  [](auto& config) -> auto& { return config.member; }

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
  // A number that tunes only Redis's internals.
  void AddInert(std::string_view name, std::string_view initial, std::string_view alias = {});

  std::string_view group_;
};

void SettingTable::AddInert(std::string_view name, std::string_view initial, std::string_view alias) {
  const auto set = [=](Config& config, std::string_view text) -> absl::Status {
    config.inert[std::string(name)] = text.starts_with('-')
                                          ? std::to_string(TRY(ParseBounded(text, INT_MIN, 0)))
                                          : std::to_string(TRY(ParseBytes(text)));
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

  group_ = "Threads";
  Add("threads", Change::kAtStart, Number(FIELD(threads), 1, kPartitions),
      "Workers; by default one for each core");
  Add("io-backend", Change::kAtStart, Choice(FIELD(backend), {"auto", "io_uring", "epoll"}), "How to do I/O");

  group_ = {};
  AddInert("hash-max-listpack-entries", "512", "hash-max-ziplist-entries");
  AddInert("hash-max-listpack-value", "64", "hash-max-ziplist-value");
  AddInert("hll-sparse-max-bytes", "3000");
  AddInert("hz", "10");
  AddInert("list-compress-depth", "0");
  AddInert("list-max-listpack-size", "-2", "list-max-ziplist-size");
  AddInert("set-max-intset-entries", "512");
  AddInert("set-max-listpack-entries", "128");
  AddInert("set-max-listpack-value", "64");
  AddInert("stream-node-max-bytes", "4096");
  AddInert("stream-node-max-entries", "100");
  AddInert("zset-max-listpack-entries", "128", "zset-max-ziplist-entries");
  AddInert("zset-max-listpack-value", "64", "zset-max-ziplist-value");
}

}  // namespace

std::span<const Setting> Settings() {
  static const SettingTable table;
  return table.settings;
}

}  // namespace cairn
