#include "core/server/inert_settings.h"

#include <climits>

#include "core/server/setting_values.h"
#include "io/try.h"

namespace cairn {
namespace {

using Spelled = absl::StatusOr<std::string>;
using Spelling = std::function<Spelled(std::string_view)>;

// With Redis's or Valkey's defaults. These take any value.
using Unchecked = std::pair<std::string_view, std::string_view>;
constexpr Unchecked kOfTheProcess[] = {{"always-show-logo", "no"},
                                       {"aof-rewrite-cpulist", ""},
                                       {"aof_rewrite_cpulist", ""},
                                       {"bgsave-cpulist", ""},
                                       {"bgsave_cpulist", ""},
                                       {"bio-cpulist", ""},
                                       {"bio_cpulist", ""},
                                       {"server-cpulist", ""},
                                       {"server_cpulist", ""},
                                       {"crash-log-enabled", "yes"},
                                       {"crash-memcheck-enabled", "yes"},
                                       {"disable-thp", "yes"},
                                       {"enable-debug-command", "no"},
                                       {"enable-module-command", "no"},
                                       {"enable-protected-configs", "no"},
                                       {"hide-user-data-from-log", "no"},
                                       {"ignore-warnings", ""},
                                       {"io-threads", "1"},
                                       {"io-threads-do-reads", "no"},
                                       {"key-memory-histograms", "no"},
                                       {"locale-collate", ""},
                                       {"log-format", "legacy"},
                                       {"log-timestamp-format", "legacy"},
                                       {"max-new-tls-connections-per-cycle", "1"},
                                       {"oom-score-adj", "no"},
                                       {"oom-score-adj-values", "0 200 800"},
                                       {"proc-title-template", "{title} {listen-addr} {server-mode}"},
                                       {"set-proc-title", "yes"},
                                       {"shutdown-on-sigint", "default"},
                                       {"shutdown-on-sigterm", "default"},
                                       {"shutdown-timeout", "10"},
                                       {"active-defrag-cycle-us", "500"},
                                       {"availability-zone", ""},
                                       {"commandlog-large-reply-max-len", "128"},
                                       {"commandlog-large-request-max-len", "128"},
                                       {"commandlog-reply-larger-than", "1048576"},
                                       {"commandlog-request-larger-than", "1048576"},
                                       {"extended-redis-compatibility", "no"},
                                       {"hash-seed", ""},
                                       {"mptcp", "no"},
                                       {"prefetch-batch-max-size", "16"},
                                       {"rdma-bind", ""},
                                       {"rdma-completion-vector", "-1"},
                                       {"rdma-rx-size", "1048576"},
                                       {"array-slice-size", "4096"},
                                       {"array-sparse-kmax", "10"},
                                       {"array-sparse-kmin", "5"},
                                       {"stream-idmp-duration", "100"},
                                       {"stream-idmp-maxsize", "100"},
                                       {"vset-force-single-threaded-execution", "no"}};
constexpr Unchecked kOfFiles[] = {{"aof-load-corrupt-tail-max-size", "0"},
                                  {"aof-timestamp-enabled", "no"},
                                  {"rdb-del-sync-files", "no"},
                                  {"rdb-version-check", "strict"}};
constexpr Unchecked kOfReplication[] = {
    {"dual-channel-replication-enabled", "no"},
    {"propagation-error-behavior", "ignore"},
    {"repl-backlog-size", "1048576"},
    {"repl-backlog-ttl", "3600"},
    {"repl-disable-tcp-nodelay", "no"},
    {"repl-diskless-load", "disabled"},
    {"repl-diskless-sync", "yes"},
    {"repl-diskless-sync-delay", "5"},
    {"repl-diskless-sync-max-replicas", "0"},
    {"repl-mptcp", "no"},
    {"repl-ping-replica-period", "10"},
    {"repl-ping-slave-period", "10"},
    {"replica-full-sync-buffer-limit", "0"},
    {"replica-ignore-disk-write-errors", "no"},
    {"replica-ignore-maxmemory", "yes"},
    {"slave-ignore-maxmemory", "yes"},
};

Setting& Add(std::vector<Setting>& settings, std::string_view name, const Spelling& spell,
             std::string_view initial, std::string_view alias = {}) {
  const auto set = [=](Config& config, std::string_view text) -> absl::Status {
    config.inert[std::string(name)] = TRY(spell(text));
    return absl::OkStatus();
  };
  const auto get = [=](const Config& config) {
    const auto found = config.inert.find(name);
    return found == config.inert.end() ? std::string(initial) : found->second;
  };
  return settings.emplace_back(Setting{.name = name, .alias = alias, .set = set, .get = get});
}

// Those that tune Redis's internals. A value is checked, and kept as Redis would spell it.
void AddTuning(std::vector<Setting>& settings) {
  const Spelling flag = [](std::string_view text) -> Spelled {
    return std::string(TRY(ParseYesNo(text)) ? "yes" : "no");
  };
  const Spelling bytes = [](std::string_view text) -> Spelled {
    return std::to_string(TRY(ParseBytes(text)));
  };
  const auto number = [](int64_t least, int64_t most = INT_MAX) -> Spelling {
    return [=](std::string_view text) -> Spelled {
      return std::to_string(TRY(ParseBounded(text, least, most)));
    };
  };
  const Spelling bytes_or_share = [=](std::string_view text) -> Spelled {
    if (!text.ends_with('%')) return bytes(text);
    if (TRY(ParseBounded(text.substr(0, text.size() - 1), 0, INT_MAX)) <= 100) return std::string(text);
    return absl::InvalidArgumentError("percentage argument must be less or equal to 100");
  };
  const Spelling count = number(0, INT64_MAX);
  const Spelling sanitizing = [](std::string_view text) -> Spelled {
    constexpr std::string_view kNames[] = {"no", "yes", "clients"};
    return std::string(kNames[TRY(ParseChoice(text, kNames))]);
  };

  for (const std::string_view name :
       {"activerehashing", "aof-rewrite-incremental-fsync", "aof-use-rdb-preamble", "dynamic-hz",
        "jemalloc-bg-thread", "rdb-save-incremental-fsync", "rdbchecksum", "stop-writes-on-bgsave-error"}) {
    Add(settings, name, flag, "yes");
  }
  for (const std::string_view name :
       {"activedefrag", "lazyfree-lazy-eviction", "lazyfree-lazy-expire", "lazyfree-lazy-server-del",
        "lazyfree-lazy-user-del", "lazyfree-lazy-user-flush", "no-appendfsync-on-rewrite"}) {
    Add(settings, name, flag, "no");
  }
  Add(settings, "active-defrag-cycle-max", number(1, 99), "25");
  Add(settings, "active-defrag-cycle-min", number(1, 99), "1");
  Add(settings, "active-defrag-ignore-bytes", bytes, "104857600");
  Add(settings, "active-defrag-max-scan-fields", number(1, INT64_MAX), "1000");
  Add(settings, "active-defrag-threshold-lower", number(0, 1000), "10");
  Add(settings, "active-defrag-threshold-upper", number(0, 1000), "100");
  Add(settings, "active-expire-effort", number(1, 10), "1");
  Add(settings, "auto-aof-rewrite-min-size", bytes, "67108864");
  Add(settings, "auto-aof-rewrite-percentage", number(0), "100");
  Add(settings, "hash-max-listpack-entries", count, "512", "hash-max-ziplist-entries");
  Add(settings, "hash-max-listpack-value", bytes, "64", "hash-max-ziplist-value");
  Add(settings, "hll-sparse-max-bytes", bytes, "3000");
  Add(settings, "hz", number(0), "10");
  Add(settings, "lfu-decay-time", number(0), "1");
  Add(settings, "lfu-log-factor", number(0), "10");
  Add(settings, "list-compress-depth", number(0), "0");
  Add(settings, "list-max-listpack-size", number(INT_MIN), "-2", "list-max-ziplist-size");
  Add(settings, "lookahead", number(1), "16");
  Add(settings, "max-new-connections-per-cycle", number(1, 1000), "10");
  Add(settings, "maxmemory-clients", bytes_or_share, "0");
  Add(settings, "maxmemory-eviction-tenacity", number(0, 100), "10");
  Add(settings, "maxmemory-samples", number(1, 64), "5");
  Add(settings, "replica-lazy-flush", flag, "no", "slave-lazy-flush");
  Add(settings, "sanitize-dump-payload", sanitizing, "no");
  Add(settings, "set-max-intset-entries", count, "512");
  Add(settings, "set-max-listpack-entries", count, "128");
  Add(settings, "set-max-listpack-value", count, "64");
  Add(settings, "stream-node-max-bytes", bytes, "4096");
  Add(settings, "stream-node-max-entries", count, "100");
  Add(settings, "zset-max-listpack-entries", count, "128", "zset-max-ziplist-entries");
  Add(settings, "zset-max-listpack-value", bytes, "64", "zset-max-ziplist-value");
}

void AddUnchecked(std::vector<Setting>& settings, std::span<const Unchecked> rows) {
  for (const auto& [name, initial] : rows) {
    Setting& setting = Add(
        settings, name, [](std::string_view text) -> Spelled { return std::string(text); }, initial);
    setting.form = Setting::Form::kWords;
  }
}

}  // namespace

void AddInertSettings(std::vector<Setting>& settings) {
  AddTuning(settings);
  AddUnchecked(settings, kOfTheProcess);
  AddUnchecked(settings, kOfFiles);
  AddUnchecked(settings, kOfReplication);
}

}  // namespace cairn
