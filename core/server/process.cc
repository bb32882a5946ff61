#include "core/server/process.h"

#include <fmt/format.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <latch>
#include <random>
#include <thread>

#include "core/server/service.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestWaitForPort = 1000ms;
constexpr auto kLongestDial = 1500ms;
constexpr auto kQuietStart = 500ms;
// On a full disk the log may never take what is left, and then its replies are not sent.
constexpr std::chrono::seconds kLongestDrain(10);
constexpr rlim_t kDescriptorsForFiles = 2048;

struct Listener {
  io::Socket socket;
  Transport transport;
};

absl::StatusOr<std::vector<Listener>> Listen(const Config& config) {
  std::vector<Listener> listeners;
  const int backlog = static_cast<int>(config.tcp_backlog);
  if (config.port != 0 && config.port == config.tls.port)
    return absl::InvalidArgumentError("port and tls-port are the same; set port to 0 for TLS only");
  for (const auto& [port, transport] :
       {std::pair(config.port, Transport::kPlain), std::pair(config.tls.port, Transport::kTls)}) {
    for (io::Socket& socket : TRY(io::ListenOnEach(config.bind, port, backlog)))
      listeners.push_back({std::move(socket), transport});
  }
  if (!config.unix_socket.empty()) {
    listeners.push_back(
        {TRY(io::ListenUnix(config.Locate(config.unix_socket), config.unix_socket_mode, backlog)),
         Transport::kPlain});
  }
  if (listeners.empty()) return absl::InvalidArgumentError("there is no port or socket to listen on");
  return listeners;
}

// The kernel takes a killed server's ring down in the background, and frees its sockets only then.
absl::StatusOr<std::vector<Listener>> ListenWhenFree(const Config& config) {
  for (auto waited = 0ms;; waited += 2ms) {
    auto listeners = Listen(config);
    if (!absl::IsAlreadyExists(listeners.status()) || waited >= kLongestWaitForPort) return listeners;
    std::this_thread::sleep_for(2ms);
  }
}

// Clients must not be able to take the descriptors that the log needs.
void FitClientsToDescriptors(Config& config) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t for_files = std::min<rlim_t>(limit.rlim_cur / 2, kDescriptorsForFiles);
  config.most_clients = static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur - for_files, INT_MAX));
  if (config.max_clients <= config.most_clients) return;
  config.max_clients = config.most_clients;
  LOG(WARNING) << "maxclients is lowered to " << config.max_clients << " to fit the limit on open files";
}

// Those that lists of commands to disable commonly have.
bool IsRiskyRedisCommand(std::string_view name) {
  constexpr std::string_view kNames[] = {"PFDEBUG", "PFSELFTEST", "RESTORE-ASKING"};
  return std::any_of(std::begin(kNames), std::end(kNames),
                     [&](std::string_view known) { return IsWord(name, known); });
}

absl::Status RenameCommands(const Config& config, CommandTable& commands) {
  for (const Directive& line : config.renamed_commands) {
    if (commands.Rename(line.words[0], line.words[1])) continue;
    // A command that Cairn lacks is as disabled as it can be.
    const bool is_absent = commands.Resolve(std::array<std::string_view, 1>{line.words[0]}) == nullptr;
    if (is_absent && IsRiskyRedisCommand(line.words[0])) continue;
    return absl::InvalidArgumentError(
        fmt::format("{}: rename-command: {}", line.where,
                    is_absent ? "there is no such command" : "the new name is taken"));
  }
  return absl::OkStatus();
}

void LogInertSettings(const Config& config) {
  std::vector<std::string_view> names;
  names.reserve(config.inert.size());
  for (const auto& [name, value] : config.inert) names.push_back(name);
  LOG_IF(INFO, !names.empty()) << fmt::format("These settings have no effect in Cairn: {}",
                                              fmt::join(names, ", "));
}

class Process final : public Host {
 public:
  Process(size_t workers, Service& service) : service_(service), drained_(workers) {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    std::signal(SIGHUP, SIG_IGN);
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
  }

  absl::Status Run(const Config& config, const std::function<void(Server&)>& add_features);

  void RequestStop() override { kill(getpid(), SIGTERM); }
  absl::StatusOr<io::Socket> Dial(const PrimaryAddress& primary) override {
    return io::ConnectTcp(primary.host, primary.port, kLongestDial);
  }
  void OnStuck() override {
    if (!stopping_) return;
    // Nothing of the script is in the log, and nothing that was acknowledged is missing from it.
    LOG(WARNING) << "Stopping in the middle of a script, whose changes are dropped";
    _exit(0);
  }
  void Abort(const absl::Status& reason) override {
    LOG(ERROR) << "Stopping at once, so that nothing unsynced is acknowledged: " << reason.message();
    _exit(1);
  }

 private:
  void RunWorker(size_t index, io::Backend backend, std::promise<absl::Status>& started);
  void AwaitSignal();

  Service& service_;
  sigset_t signals_{};
  std::unique_ptr<Server> server_;
  std::vector<Listener> listeners_;
  std::atomic<bool> stopping_ = false;
  std::latch may_serve_{1};
  std::latch drained_;
  std::latch closed_{1};
};

void Process::RunWorker(size_t index, io::Backend backend, std::promise<absl::Status>& started) {
  pthread_setname_np(pthread_self(), "cairn-worker");
  auto loop = io::MakeLoop(backend);
  Worker* const worker = loop.ok() ? &server_->AddWorker(index, **loop) : nullptr;
  started.set_value(loop.status());
  may_serve_.wait();
  if (!stopping_) {
    // A start that takes a moment keeps clients in the backlog, rather than answer them -LOADING.
    for (const io::Duration end = io::SystemClock().Steady() + kQuietStart;
         server_->loading() && !stopping_ && io::SystemClock().Steady() < end;) {
      server_->recovering() ? std::this_thread::sleep_for(1ms) : worker->Turn();
    }
    for (Listener& listener : index == 0 ? std::span(listeners_) : std::span<Listener>()) {
      (*loop)->Accept(std::move(listener.socket),
                      [worker, transport = listener.transport](io::Socket socket) {
                        worker->Accept(std::move(socket), transport);
                      });
    }
    while (!stopping_.load(std::memory_order_relaxed)) worker->Turn();
    worker->Stop();
    const io::Duration give_up = io::SystemClock().Steady() + kLongestDrain;
    persistence::LogWriter* const log = server_->engine().log();
    while (!worker->has_drained() && (io::SystemClock().Steady() < give_up || log->has_writes_in_flight())) {
      worker->Turn();
    }
    (*loop)->Submit();
  }
  drained_.count_down();
  // Other threads may wake this loop until the engine has closed.
  closed_.wait();
  if (loop.ok()) loop->reset();
}

void Process::AwaitSignal() {
  int number = 0;
  sigwait(&signals_, &number);
  if (server_->loading() && !stopping_) {
    LOG(INFO) << "Stopping during recovery or an import, which the next start begins again";
    _exit(0);
  }
}

absl::Status Process::Run(const Config& config, const std::function<void(Server&)>& add_features) {
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  std::random_device entropy;
  const persistence::Environment environment{io::SystemFiles(),
                                             io::SystemClock(),
                                             io::StartThreadExecutor,
                                             uint64_t{entropy()} << 32 | entropy(),
                                             /*measures_memory=*/true,
                                             [backend = config.backend] { return io::MakeLoop(backend).value_or(nullptr); }};
  listeners_ = TRY(ListenWhenFree(config));
  server_ = TRY(Server::Open(config, environment, *this));
  add_features(*server_);
  TRY(RenameCommands(config, server_->commands()));

  std::vector<std::promise<absl::Status>> started(server_->worker_count());
  std::vector<std::thread> threads;
  absl::Status status;
  for (size_t index = 0; index < started.size(); ++index) {
    std::future<absl::Status> result = started[index].get_future();
    threads.emplace_back([&, index] { RunWorker(index, config.backend, started[index]); });
    status.Update(result.get());
  }
  for (Feature* feature : server_->features()) {
    if (status.ok()) status = feature->Start();
  }
  if (status.ok()) service_.Detach(config);
  stopping_ = !status.ok();
  may_serve_.count_down();

  if (status.ok()) {
    std::thread waiter([this] { AwaitSignal(); });
    const io::Duration began = io::SystemClock().Steady();
    status = server_->Load();
    while (status.ok() && !server_->load_outcome()) std::this_thread::sleep_for(1ms);
    if (status.ok()) status = *server_->load_outcome();
    if (status.ok()) {
      uint64_t keys = 0;
      const KeyspaceList keyspaces = server_->engine().store().Keyspaces();
      for (const LiveKeyspace& live : *keyspaces) {
        if (live.space->id() != kCatalogNamespace && live.space->id() < kStagingBit)
          keys += live.keyspace->usage().keys;
      }
      LOG(INFO) << fmt::format(
          "Cairn {} is ready: {} keys in {:.2f} s; threads {}, {}, port {}{}, {}", CairnVersion(), keys,
          std::chrono::duration<double>(io::SystemClock().Steady() - began).count(), threads.size(),
          server_->worker(0).loop().name(), config.port,
          config.tls.port == 0 ? "" : fmt::format(", TLS port {}", config.tls.port),
          config.keeps_files() ? fmt::format("data in {}", fmt::join(config.directories, ", "))
                               : "data in memory only");
      service_.Notify("READY=1");
    } else {
      stopping_ = true;
      RequestStop();
    }
    waiter.join();
    service_.Notify("STOPPING=1");
    stopping_ = true;
    for (size_t index = 0; index < threads.size(); ++index) server_->worker(index).loop().Wake();
  }
  for (Feature* feature : server_->features()) feature->Stop();
  drained_.wait();
  if (status.ok()) status = server_->Close();
  server_->StopThreads();
  closed_.count_down();
  for (std::thread& thread : threads) thread.join();
  if (!config.unix_socket.empty()) unlink(config.Locate(config.unix_socket).c_str());
  if (status.ok()) LOG(INFO) << "Stopped cleanly";
  return status;
}

}  // namespace

absl::Status RunServer(Config config, const std::function<void(Server&)>& add_features) {
  static Service service;
  TRY(service.Start(config));
  TRY(config.LoadTls());
  config.Resolve();
  FitClientsToDescriptors(config);
  LogInertSettings(config);
  // Never destroyed: freeing every key would only delay the exit.
  static Process* const process = new Process(config.threads, service);
  absl::Status status = process->Run(config, add_features);
  service.Finish(status);
  return status;
}

}  // namespace cairn
