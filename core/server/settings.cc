// The table of settings.
#include <algorithm>
#include <climits>

#include "core/server/config.h"
#include "core/server/inert_settings.h"
#include "core/server/setting_kinds.h"

namespace cairn {
namespace {

using namespace setting_kind;
using Change = Setting::Change;

constexpr std::string_view kCommon[] = {
    "bind",    "port",           "unixsocket", "maxclients",    "http-port",        "requirepass",
    "aclfile", "protected-mode", "tls-port",   "tls-cert-file", "tls-key-file",     "tls-ca-cert-file",
    "dir",     "appendfsync",    "save",       "maxmemory",     "maxmemory-policy", "maxdisk",
    "threads", "io-backend",     "daemonize",  "logfile"};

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
                                         .values = std::move(value.values),
                                         .form = value.form,
                                         .set = std::move(value.set),
                                         .get = std::move(value.get)});
  }
  Setting& AddLines(std::string_view name, std::string values,
                    std::function<absl::Status(Config&, const Directive&)> add, std::string_view help) {
    Setting& setting = Add(name, Change::kAtStart, {.values = std::move(values)}, help);
    setting.add = std::move(add);
    return setting;
  }
  void AddTlsSettings();
  void AddReplicationSettings();
  void AddProcessSettings();
  void AddUnsupportedSettings();

  std::string_view group_;
};

SettingTable::SettingTable() {
  group_ = "Network";
  Add("bind", Change::kByRestart, List(FIELD(bind), ' '), "Addresses to listen on");
  Add("port", Change::kByRestart, Number(FIELD(port), 0, 65535), "TCP port, or 0 for none");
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
      Make(FIELD(keyspace_events), KeyspaceEvents::Parse, std::mem_fn(&KeyspaceEvents::Letters))
          .Taking("letters"),
      "Which changes to publish");
  Add("tracking-table-max-keys", Change::kAnyTime, Number(FIELD(max_tracked_keys), 0, INT64_MAX),
      "Most keys tracked for one namespace's caches, or 0");

  group_ = "Monitoring";
  Add("slowlog-log-slower-than", Change::kAnyTime, Number(FIELD(slowlog_micros), -1, INT64_MAX),
      "Microseconds that make a command slow, or -1")
      .alias = "commandlog-execution-slower-than";
  Add("slowlog-max-len", Change::kAnyTime, Number(FIELD(slowlog_entries), 0, INT64_MAX),
      "Entries in each namespace's slow log")
      .alias = "commandlog-slow-execution-max-len";
  Add("slowlog-entry-max-argc", Change::kAnyTime, Number(FIELD(slowlog_arguments), 2),
      "Arguments that an entry keeps");
  Add("slowlog-entry-max-string-len", Change::kAnyTime, Bytes(FIELD(slowlog_argument_bytes), 1),
      "Bytes that it keeps of each");
  Add("latency-monitor-threshold", Change::kAnyTime, Number(FIELD(latency_threshold_millis), 0),
      "Milliseconds that LATENCY records, or 0");
  Add("latency-tracking", Change::kAnyTime, Flag(FIELD(tracks_latency)), "Keep a histogram for each command");
  Add("latency-tracking-info-percentiles", Change::kAnyTime, Percentiles(), "What INFO latencystats shows");

  Add("http-port", Change::kByRestart, Number(FIELD(http_port), 0, 65535),
      "Port for /metrics and the status page, or 0 for none");
  Add("http-bind", Change::kByRestart, List(FIELD(http_bind), ' '), "Its addresses; it asks for no password");

  group_ = "Security";
  Add("requirepass", Change::kAnyTime, Password(), "Password of the default user").secret = true;
  Add("aclfile", Change::kAtStart, Text(FIELD(acl_file)), "File of users, read when it has been edited")
      .secret = true;
  AddLines("user", "name rule ...", Kept(&Config::users, 1, SIZE_MAX),
           "Defines a user, when the line is new or has been edited");
  AddLines("rename-command", "old new", Kept(&Config::renamed_commands, 2, 2),
           "Gives a command another name, or with \"\" none");
  Add("acllog-max-len", Change::kAnyTime, Number(FIELD(acl_log_length), 0), "Refusals that ACL LOG keeps");
  Add("protected-mode", Change::kAnyTime, Flag(FIELD(protected_mode)),
      "Without a password, serve only this machine");

  AddTlsSettings();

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
  Add("segment-min-size", Change::kByRestart, Bytes(FIELD(min_segment_bytes), 1 << 16),
      "Size of a small store's files");
  Add("scrub-interval", Change::kAnyTime, Number(FIELD(engine.scrub_interval_seconds), 0),
      "Seconds between checks of all data on disk, or 0");
  Add("log-retention", Change::kAnyTime, Number(FIELD(engine.log_retention_seconds), 0),
      "Seconds that old log is kept for incremental backups");
  Add("dbfilename", Change::kByRestart, FileName(FIELD(rdb_file)),
      "The RDB file that is imported and that SAVE writes");
  Add("rdbcompression", Change::kAnyTime, Flag(FIELD(compresses_rdb)), "Compress strings in RDB files");
  Add("appenddirname", Change::kAtStart, FileName(FIELD(aof_directory)),
      "Where Redis's append-only files are imported from");
  Add("appendfilename", Change::kAtStart, FileName(FIELD(aof_file)), "Their name");
  Add("aof-load-truncated", Change::kAnyTime, Flag(FIELD(loads_truncated_aof)),
      "Import them even if the last command is cut short");
  Add("databases", Change::kAtStart, Fixed("16", "Cairn supports only 16"), "Databases in each namespace");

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
  Add("threads", Change::kByRestart, Number(FIELD(threads), 1, kPartitions),
      "Workers; by default one for each core");
  Add("io-backend", Change::kByRestart, Choice(FIELD(backend), {"auto", "io_uring", "epoll"}),
      "How to do I/O");
  Add("busy-poll-usec", Change::kAnyTime, Number(FIELD(poll_micros), 0, 1000),
      "How long a worker looks for more input before it sleeps, while that pays");

  AddReplicationSettings();
  AddProcessSettings();
  AddUnsupportedSettings();
  AddInertSettings(settings);
  for (Setting& setting : settings) {
    setting.common = std::find(std::begin(kCommon), std::end(kCommon), setting.name) != std::end(kCommon);
  }
}

void SettingTable::AddTlsSettings() {
  group_ = "TLS";
  const auto add = [&](std::string_view name, Value value, std::string_view help) -> Setting& {
    return Add(name, Change::kAnyTime, std::move(value), help);
  };
  Add("tls-port", Change::kByRestart, Number(FIELD(tls.port), 0, 65535), "TCP port for TLS, or 0 for none");
  add("tls-cert-file", Text(FIELD(tls.options.certificate_file)), "The server's certificate chain, in PEM");
  add("tls-key-file", Text(FIELD(tls.options.key_file)), "Its key");
  add("tls-key-file-pass", Text(FIELD(tls.options.key_password)), "The key's passphrase").secret = true;
  add("tls-ca-cert-file", Text(FIELD(tls.options.authority_file)),
      "Who must have signed a peer's certificate");
  add("tls-ca-cert-dir", Text(FIELD(tls.options.authority_directory)), "The same, as a hashed directory");
  add("tls-auth-clients", Choice(FIELD(tls.options.verify), {"yes", "no", "optional"}),
      "Whether a client needs a certificate");
  add("tls-auth-clients-user", Choice(FIELD(tls.user_from), {"off", "CN"}),
      "Sign a client in as the user that its certificate names");
  add("tls-protocols", Text(FIELD(tls.options.protocols)).Taking("list", Form::kWords),
      "Versions to allow; by default TLSv1.2 TLSv1.3");
  add("tls-ciphers", Text(FIELD(tls.options.ciphers)), "OpenSSL's cipher list, up to TLS 1.2");
  add("tls-ciphersuites", Text(FIELD(tls.options.cipher_suites)), "The same, for TLS 1.3");
  add("tls-prefer-server-ciphers", Flag(FIELD(tls.options.prefers_own_ciphers)),
      "Choose by the server's order");
  add("tls-dh-params-file", Text(FIELD(tls.options.dh_file)), "Diffie-Hellman parameters");
  add("tls-session-caching", Flag(FIELD(tls.options.resumes_sessions)), "Let clients resume sessions");
  add("tls-session-cache-size", Number(FIELD(tls.options.cached_sessions), 0), "Most sessions kept, or 0");
  add("tls-session-cache-timeout", Number(FIELD(tls.options.session_seconds), 0),
      "Seconds for which one can be resumed");
  add("tls-replication", Flag(FIELD(tls.for_replication)), "Connect to a primary with TLS");
  add("tls-cluster", Flag(FIELD(tls.for_migration)), "MIGRATE connects with TLS");
  add("tls-client-cert-file", Text(FIELD(tls.client_certificate_file)),
      "Certificate for those connections; by default the server's");
  add("tls-client-key-file", Text(FIELD(tls.client_key_file)), "Its key");
  add("tls-client-key-file-pass", Text(FIELD(tls.client_key_password)), "The key's passphrase").secret = true;
}

void SettingTable::AddReplicationSettings() {
  group_ = "Replication";
  const auto add = [&](std::string_view name, std::string_view alias, Value value,
                       std::string_view help) -> Setting& {
    Setting& setting = Add(name, Change::kAnyTime, std::move(value), help);
    setting.alias = alias;
    return setting;
  };
  Setting& primary = add("replicaof", "slaveof", Primary(), "The server to follow; REPLICAOF changes it");
  primary.change = Change::kAtStart;
  primary.secret = true;
  add("masteruser", "primaryuser", Text(FIELD(replication.user)), "The user to be there").secret = true;
  add("masterauth", "primaryauth", Text(FIELD(replication.password)), "Its password").secret = true;
  add("repl-timeout", "", Number(FIELD(replication.timeout_seconds), 1),
      "Seconds of silence before a link or a backup is dropped");
  add("replica-serve-stale-data", "slave-serve-stale-data", Flag(FIELD(replication.serves_stale_data)),
      "Serve reads while the link is down");
  add("replica-acks", "", Number(FIELD(replication.acks), 0),
      "Replicas that must have a write on disk before its reply");
  add("replica-acks-timeout", "", Number(FIELD(replication.acks_timeout_millis), 1),
      "Milliseconds that a reply waits for them");
  add("min-replicas-to-write", "min-slaves-to-write", Number(FIELD(replication.min_replicas), 0),
      "Refuse writes with fewer replicas than this");
  add("min-replicas-max-lag", "min-slaves-max-lag", Number(FIELD(replication.max_lag_seconds), 0),
      "Seconds of silence after which one does not count");
  add("replica-priority", "slave-priority", Number(FIELD(replication.priority), 0),
      "Sentinel promotes the lowest, and never 0");
  add("replica-announced", "", Flag(FIELD(replication.is_announced)),
      "Sentinel may tell clients of this replica");
  add("replica-announce-ip", "slave-announce-ip", HostName(FIELD(replication.announced_host)),
      "The address to give the primary");
  add("replica-announce-port", "slave-announce-port", Number(FIELD(replication.announced_port), 0, 65535),
      "The port to give it");
  Add("cluster-enabled", Change::kAtStart, Choice(FIELD(cluster_mode), {"no", "emulated"}),
      "Answer as a cluster of one node");
  add("cluster-announce-ip", "", HostName(FIELD(cluster_host)), "The address to give cluster clients");
  add("cluster-announce-port", "", Number(FIELD(cluster_port), 0, 65535), "The port to give them");
}

void SettingTable::AddProcessSettings() {
  group_ = "Process";
  AddLines("include", "path", nullptr, "Reads another file at this place; the path may have wildcards");
  Add("daemonize", Change::kAtStart, Flag(FIELD(daemonize)), "Run in the background");
  Add("supervised", Change::kAtStart, Choice(FIELD(supervisor), {"no", "systemd", "auto"}),
      "Tell systemd when the server is ready");
  Add("pidfile", Change::kAtStart, Text(FIELD(pid_file)), "File that holds the process's id while it runs");
  Add("logfile", Change::kAtStart, Text(FIELD(log_file)), "File to log to, in place of standard error");
  Add("loglevel", Change::kAnyTime,
      Choice(FIELD(log_level), {"debug", "verbose", "notice", "warning", "nothing"}),
      "What to log; the first three are the same");
  Add("syslog-enabled", Change::kAtStart, Flag(FIELD(syslog)), "Log to syslog too");
  Add("syslog-ident", Change::kAtStart, Text(FIELD(syslog_name)), "The program's name there");
  Add("syslog-facility", Change::kAtStart,
      Choice(FIELD(syslog_facility),
             {"local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7", "user"}),
      "Its facility there");
}

// To pass over any other value of these would be unsafe.
void SettingTable::AddUnsupportedSettings() {
  group_ = "Unsupported";
  const auto add = [&](std::string_view name, std::string_view only, std::string_view why) -> Setting& {
    return Add(name, Change::kAnyTime, Fixed(only, why), why);
  };
  add("replica-read-only", "yes", "A replica takes no writes of its own").alias = "slave-read-only";
  add("acl-pubsub-default", "resetchannels", "A new user has no channels; give it allchannels");
  add("bind-source-addr", "", "Outgoing connections take the system's choice of address");
  add("socket-mark-id", "0", "Sockets are not marked");
  add("unixsocketgroup", "", "The socket has the process's group");
  add("tls-auto-reload-interval", "0", "CONFIG SET of any TLS setting reads the files again");
  add("import-mode", "no", "Keys always expire and are evicted");
  add("rdma-port", "0", "Cairn has no RDMA");
  constexpr std::string_view kNoModules = "Cairn cannot load modules";
  AddLines(
      "loadmodule", "nothing",
      [=](Config&, const Directive&) { return absl::InvalidArgumentError(std::string(kNoModules)); },
      kNoModules);
}

}  // namespace

std::span<const Setting> Settings() {
  static const SettingTable table;
  return table.settings;
}

}  // namespace cairn
