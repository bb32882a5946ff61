// cairn-bench: a load generator for any server that speaks RESP.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <gflags/gflags.h>
#include <sys/resource.h>

#include <csignal>
#include <optional>

#include "tools/bench/load/connection.h"
#include "tools/bench/load/driver.h"
#include "tools/bench/load/failure.h"
#include "tools/bench/load/report.h"

DEFINE_string(host, "127.0.0.1", "Server address");
DEFINE_uint32(port, 6379, "Server port");
DEFINE_string(unixsocket, "", "Unix socket to use in place of the host and port");
DEFINE_string(tls_ca, "", "Speak TLS, to a server whose certificate this one has signed");
DEFINE_uint32(connections, 50, "Connections");
DEFINE_uint32(pipeline, 1, "Requests that a connection sends before it waits for their replies");
DEFINE_bool(resp3, false, "Speak RESP3");
DEFINE_uint32(timeout, 30, "Seconds of silence from the server that fail the run");

DEFINE_string(weights, "", "Shares of the commands, such as 9,1 (default: equal)");
DEFINE_uint64(keys, 1'000'000, "Key numbers to draw from");
DEFINE_uint64(items, 1, "Item numbers to draw from");
DEFINE_uint64(value_size, 32, "Bytes in {value}");
DEFINE_string(order, "uniform", "How keys are drawn: uniform, zipf or sequential");
DEFINE_double(zipf, 0.9, "Exponent for --order zipf");
DEFINE_uint64(seed, 42, "Seed of all random draws");
DEFINE_string(on_miss, "", "Template to send, with the same key, after a request that met a null");
DEFINE_uint64(scan, 0, "Keys outside --keys to request once each, uncounted, half way through the run");
DEFINE_string(probe, "", "Template for more connections, unpipelined and reported apart");
DEFINE_string(probe_setup, "",
              "Their set-up commands, in place of --setup. With no --probe they only listen");
DEFINE_uint32(probes, 1, "How many there are");

DEFINE_double(duration, 5, "Seconds to run, unless --requests is given");
DEFINE_uint64(requests, 0, "Requests to send");
DEFINE_double(warmup, 0, "Uncounted start: requests with --requests, else seconds");
DEFINE_bool(allow_errors, false, "Count error replies instead of failing");
DEFINE_bool(json, false, "Report as JSON");

namespace cairn::bench {
namespace {

constexpr char kUsage[] = R"(Usage: cairn-bench --command "SET key:{key} {value}" [flags]

  --command       A request: commands separated by semicolons, with the placeholders {key},
                  {otherkey}, {item} and {value}. May be repeated
  --setup         Commands that each connection sends first, such as AUTH. May be repeated
)";

void PrintHelp() {
  fmt::print("{}", kUsage);
  std::vector<gflags::CommandLineFlagInfo> flags;
  gflags::GetAllFlags(&flags);
  for (gflags::CommandLineFlagInfo& flag : flags) {
    if (flag.filename != __FILE__) continue;
    std::replace(flag.name.begin(), flag.name.end(), '_', '-');
    if (flag.type == "double") flag.default_value = fmt::format("{}", std::stod(flag.default_value));
    fmt::print("  --{:<13} {}{}\n", flag.name, flag.description,
               flag.default_value.empty() ? "" : " (" + flag.default_value + ")");
  }
}

void Require(bool condition, const char* complaint) {
  if (!condition) throw Failure(complaint);
}

// gflags keeps only a flag's last value, so those that repeat are taken out before it looks.
std::vector<std::string> TakeRepeatedFlag(const std::string& flag, int& argc, char** argv) {
  std::vector<std::string> values;
  int kept = 1;
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == flag) {
      if (++i == argc) throw Failure(flag + " needs a value");
      values.emplace_back(argv[i]);
    } else if (argument.starts_with(flag + "=")) {
      values.emplace_back(argument.substr(flag.size() + 1));
    } else {
      argv[kept++] = argv[i];
    }
  }
  argc = kept;
  return values;
}

Order OrderFromFlags() {
  if (FLAGS_order == "uniform") return Order::kUniform;
  if (FLAGS_order == "zipf") return Order::kZipf;
  Require(FLAGS_order == "sequential", "--order must be uniform, zipf or sequential");
  return Order::kSequential;
}

WorkloadOptions WorkloadFromFlags(const std::vector<std::string>& commands) {
  WorkloadOptions options = {.templates = commands,
                             .on_miss = FLAGS_on_miss,
                             .shape = {.keys = FLAGS_keys,
                                       .items = FLAGS_items,
                                       .value_size = FLAGS_value_size,
                                       .order = OrderFromFlags(),
                                       .zipf_exponent = FLAGS_zipf},
                             .seed = FLAGS_seed};
  for (const absl::string_view weight : absl::StrSplit(FLAGS_weights, ',', absl::SkipEmpty())) {
    Require(absl::SimpleAtoi(weight, &options.weights.emplace_back()), "--weights takes whole numbers");
  }
  return options;
}

Workload ScanOf(WorkloadOptions options) {
  options.shape.first_key = options.shape.keys;
  options.shape.keys = FLAGS_scan;
  options.shape.order = Order::kSequential;
  return Workload(options);
}

Limit Seconds(double seconds) {
  return {.time = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds))};
}

Results Measure(Driver& driver, Workload& workload, std::optional<Workload>& scan) {
  const bool counted = FLAGS_requests != 0;
  Results results;
  Results ignored;
  if (FLAGS_warmup > 0) {
    driver.Run(workload, counted ? Limit{static_cast<uint64_t>(FLAGS_warmup)} : Seconds(FLAGS_warmup),
               ignored);
  }
  if (!scan) {
    driver.Run(workload, counted ? Limit{FLAGS_requests} : Seconds(FLAGS_duration), results);
    return results;
  }
  driver.Run(workload, counted ? Limit{FLAGS_requests / 2} : Seconds(FLAGS_duration / 2), results);
  driver.Run(*scan, {.requests = FLAGS_scan}, ignored);
  driver.Run(workload, counted ? Limit{FLAGS_requests - FLAGS_requests / 2} : Seconds(FLAGS_duration / 2),
             results);
  return results;
}

void RaiseOpenFileLimit() {
  rlimit files = {};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void Main(int argc, char** argv) {
  const std::vector<std::string> commands = TakeRepeatedFlag("--command", argc, argv);
  const std::vector<std::string> setup = TakeRepeatedFlag("--setup", argc, argv);
  gflags::ParseCommandLineNonHelpFlags(&argc, &argv, /*remove_flags=*/true);
  if (gflags::GetCommandLineFlagInfoOrDie("help").current_value == "true") return PrintHelp();
  Require(argc == 1, "unexpected argument: put each command in quotes after --command");
  Require(FLAGS_port >= 1 && FLAGS_port <= 65535, "--port must be from 1 to 65535");
  Require(FLAGS_connections > 0 && FLAGS_pipeline > 0 && FLAGS_timeout > 0,
          "--connections, --pipeline and --timeout must be above zero");
  Require(FLAGS_duration > 0 && FLAGS_duration <= 1e9, "--duration must be above 0 and at most 10^9");
  Require(FLAGS_warmup >= 0 && FLAGS_warmup <= 1e9, "--warmup must be from 0 to 10^9");

  const WorkloadOptions options = WorkloadFromFlags(commands);
  Workload workload(options);
  std::optional<Workload> scan;
  if (FLAGS_scan != 0) scan = ScanOf(options);
  std::optional<Workload> probe;
  if (!FLAGS_probe.empty())
    probe.emplace(WorkloadOptions{{FLAGS_probe}, {}, "", options.shape, FLAGS_seed + 1});

  RaiseOpenFileLimit();
  std::signal(SIGPIPE, SIG_IGN);
  Endpoint endpoint = {FLAGS_host, static_cast<int>(FLAGS_port), FLAGS_unixsocket,
                       std::chrono::seconds(FLAGS_timeout), FLAGS_resp3};
  if (!FLAGS_tls_ca.empty()) {
    const auto context =
        io::TlsContext::Load(io::TlsContext::Role::kClient, {.authority_file = FLAGS_tls_ca});
    if (!context.ok()) throw Failure(std::string(context.status().message()));
    endpoint.tls = *context;
  }
  std::vector<Connection> connections;
  const auto connect = [&](size_t count, const std::vector<std::string>& commands_first) {
    for (size_t i = 0; i < count; ++i) connections.emplace_back(endpoint, commands_first);
  };
  const size_t probes = probe || !FLAGS_probe_setup.empty() ? FLAGS_probes : 0;
  connect(FLAGS_connections, setup);
  connect(probes, FLAGS_probe_setup.empty() ? setup : Words{FLAGS_probe_setup});
  const std::string server = connections[0].ServerVersion();
  std::vector<int> sockets;
  std::vector<io::TlsSession*> sessions;
  for (Connection& connection : connections) {
    sockets.push_back(connection.socket());
    if (endpoint.tls) sessions.push_back(connection.tls());
  }

  Driver driver(sockets, {.pipeline = FLAGS_pipeline,
                          .allow_errors = FLAGS_allow_errors,
                          .timeout = endpoint.timeout,
                          .probes = probes,
                          .probe = probe ? &*probe : nullptr,
                          .tls = sessions});
  const Results results = Measure(driver, workload, scan);
  const auto report = FLAGS_json ? JsonReport : TextReport;
  fmt::print("{}", report(server, results.load, probes > 0 ? &results.probe : nullptr));
}

}  // namespace
}  // namespace cairn::bench

int main(int argc, char** argv) {
  try {
    cairn::bench::Main(argc, argv);
    return 0;
  } catch (const cairn::bench::Failure& failure) {
    fmt::print(stderr, "cairn-bench: {}\n", failure.what());
    return 1;
  }
}
