#include "core/server/server.h"

#include "core/commands/families.h"
#include "core/server/server_commands.h"
#include "core/server/service.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

std::string MakeRunId(uint64_t seed) {
  // Hashed, so that it says nothing of the seed of the index.
  const auto part = [&](std::string_view name) { return HashName(name, HashName("run id", seed)); };
  return fmt::format("{:016x}{:016x}{:08x}", part("a"), part("b"), part("c") >> 32);
}

}  // namespace

std::string_view CairnVersion() { return CAIRN_VERSION; }

absl::StatusOr<std::unique_ptr<Server>> Server::Open(Config config,
                                                     const persistence::Environment& environment,
                                                     Host& host) {
  config.Resolve();
  std::unique_ptr<Server> server(new Server(config, host, environment.seed));
  server->engine_ = TRY(Engine::Open(environment, config.ForEngine(), *server));
  server->default_namespace_ = server->engine_->store().NamespaceById(kDefaultNamespace);
  AddDataCommands(server->commands_);
  AddServerCommands(server->commands_);
  return server;
}

Server::Server(Config config, Host& host, uint64_t seed)
    : host_(host),
      run_id_(MakeRunId(seed)),
      clients_(config.threads),
      workers_(config.threads),
      config_(std::make_shared<Config>(std::move(config))) {}

Server::~Server() {
  StopThreads();
  workers_.clear();
  owned_features_.clear();
  default_namespace_.reset();
  engine_.reset();
}

Worker& Server::AddWorker(size_t index, io::Loop& loop) {
  return *(workers_[index] = std::make_unique<Worker>(*this, index, loop));
}

absl::Status Server::Load() {
  TRY(engine_->Recover());
  const std::unique_ptr<Transaction> transaction = engine_->MakeTransaction(0);
  transaction->SetTime(engine_->clock().UnixMillis());
  CHECK(transaction->locks().TryLockAll(/*starving=*/false));
  load_outcome_.Update([](auto& outcome) { outcome = absl::OkStatus(); });
  for (Feature* feature : features_) TRY(feature->Load(*transaction));
  CHECK(transaction->Commit().ok());
  transaction->locks().Release();
  if (load_outcome()) loading_.store(false, std::memory_order_release);
  recovering_.store(false, std::memory_order_release);
  OnJobReady();
  return absl::OkStatus();
}

void Server::EndLoading(const absl::Status& status) {
  loading_.store(!status.ok(), std::memory_order_release);
  load_outcome_.Update([&](auto& outcome) { outcome = status; });
}

absl::Status Server::Close() {
  for (Feature* feature : features_) feature->StopThreads();
  TRY(engine_->Close());
  for (Feature* feature : features_) TRY(feature->Close());
  return absl::OkStatus();
}

void Server::StopThreads() {
  for (Feature* feature : features_) feature->StopThreads();
  if (engine_ && engine_->storage() != nullptr) engine_->storage()->StopThreads();
}

void Server::SetReplicated(GroupNumber group) {
  if (replicated_.exchange(group) == group) return;
  for (const std::unique_ptr<Worker>& worker : workers_) worker->WakeIfAwaitingLog();
}

void Server::PostTo(size_t worker, ClientId client, std::function<void(Connection&)> task) {
  Worker& owner = *workers_[worker];
  owner.loop().Post([&owner, client, task = std::move(task)] {
    if (Connection* const connection = owner.Find(client)) task(*connection);
  });
}

void Server::RefreshSessions() {
  ++session_epoch_;
  for (const std::unique_ptr<Worker>& worker : workers_)
    worker->loop().Post([&own = *worker] { own.BeginWork(); });
}

std::shared_ptr<const Config> Server::config() const {
  const std::lock_guard lock(config_mutex_);
  return config_;
}

Status Server::Reconfigure(const std::function<Status(Config&)>& change) {
  const std::lock_guard one_at_a_time(reconfigure_mutex_);
  const std::shared_ptr<const Config> old = config();
  const auto changed = std::make_shared<Config>(*old);
  TRY(change(*changed));
  {
    const std::lock_guard lock(config_mutex_);
    config_ = changed;
  }
  SetLogLevel(changed->log_level);
  engine_->Configure(changed->ForEngine().settings);
  for (Feature* feature : features_) feature->Configure(*changed, *old);
  ++config_generation_;
  return {};
}

void Server::OnLogProgress() {
  for (Feature* feature : features_) feature->OnLogProgress();
  for (const std::unique_ptr<Worker>& worker : workers_) worker->WakeIfAwaitingLog();
}

void Server::OnJobReady() {
  for (const std::unique_ptr<Worker>& worker : workers_) worker->WakeForJobs();
}

}  // namespace cairn
