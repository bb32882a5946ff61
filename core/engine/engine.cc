#include "core/engine/engine.h"

#include <glog/logging.h>

#include "core/engine/checkpoint_policy.h"
#include "core/engine/expirer.h"
#include "io/try.h"

namespace cairn {
namespace {

// A worker's writes wait while this much of its log is not yet on its way to the disk.
constexpr size_t kMaxLaneBytes = 4 << 20;
constexpr unsigned kQuietTicksBeforeIdle = 10;

class Reaper final : public Job {
 public:
  explicit Reaper(Store& store) : store_(store) {}
  void Tick(Workplace&) override { store_.reclaimer().Collect(); }
  bool Step(Workplace&) override { return store_.graveyard().Step(); }

 private:
  Store& store_;
};

}  // namespace

// The first worker's job: the log's timers, old files, and asking for checkpoints.
class Engine::Housekeeping final : public Job {
 public:
  explicit Housekeeping(Engine& engine) : engine_(engine) {}

  void Tick(Workplace& place) override {
    persistence::LogWriter& log = *engine_.log();
    log.Tick(place.loop);
    quiet_ticks_ =
        std::exchange(last_written_, log.written_bytes()) == log.written_bytes() ? quiet_ticks_ + 1 : 0;
    const bool idle = quiet_ticks_ >= kQuietTicksBeforeIdle;

    Checkpointer& checkpointer = *engine_.checkpointer_;
    const CheckpointStats last = checkpointer.stats();
    const uint64_t interval = engine_.settings().min_checkpoint_interval_bytes;
    engine_.storage_->Tidy(/*reusable_bytes=*/idle ? 0 : 2 * std::max(interval, last.record_bytes));
    const SinceCheckpoint since{.log_bytes = last_written_ - last.log_bytes +
                                             (last.completed == 0 ? engine_.recovered_log_bytes_ : 0),
                                .placed_bytes = log.placed_bytes() - last.placed_bytes,
                                .usage = engine_.store_.usage(),
                                .idle = idle};
    if (!checkpointer.busy() && last.completed == checkpointer.completed() &&
        CheckpointIsDue(last, since, interval)) {
      checkpointer.Request();
    }
  }
  bool Step(Workplace&) override { return false; }

 private:
  Engine& engine_;
  uint64_t last_written_ = 0;
  unsigned quiet_ticks_ = 0;
};

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(const persistence::Environment& environment,
                                                     const EngineOptions& options, EngineListener& listener) {
  std::unique_ptr<Engine> engine(new Engine(environment, options, listener));
  if (options.directories.empty()) return engine;
  engine->storage_ = TRY(persistence::Storage::Open(environment,
                                                    {.directories = options.directories,
                                                     .sync = options.settings.sync,
                                                     .min_segment_bytes = options.min_segment_bytes,
                                                     .lanes = options.workers},
                                                    *engine));
  engine->checkpointer_ = std::make_shared<Checkpointer>(engine->store_, *engine->storage_, environment.clock,
                                                         [&listener] { listener.OnJobReady(); });
  return engine;
}

Engine::Engine(const persistence::Environment& environment, const EngineOptions& options,
               EngineListener& listener)
    : environment_(environment),
      listener_(listener),
      store_(options.workers, HashName("index", environment.seed), environment.clock.UnixMillis()),
      settings_(options.settings) {}

Engine::~Engine() {
  if (storage_) storage_->StopThreads();
  checkpointer_.reset();
  storage_.reset();
}

absl::Status Engine::Recover() {
  if (!storage_) return absl::OkStatus();
  const Recovered recovered =
      TRY(cairn::Recover(store_, *storage_, environment_, recovery_, [](Transaction&) {}));
  checkpointer_->set_stats(recovered.checkpoint);
  recovered_log_bytes_ = recovered.log_bytes;
  return absl::OkStatus();
}

absl::Status Engine::Close() {
  if (!storage_) return absl::OkStatus();
  absl::Status status = storage_->Close();
  storage_->StopThreads();
  return status;
}

EngineSettings Engine::settings() const {
  const std::lock_guard lock(settings_mutex_);
  return settings_;
}

void Engine::Configure(const EngineSettings& settings) {
  const std::lock_guard lock(settings_mutex_);
  settings_ = settings;
  if (storage_) storage_->log().SetPolicy(settings.sync);
}

std::unique_ptr<Transaction> Engine::MakeTransaction(size_t worker) {
  auto transaction =
      std::make_unique<Transaction>(store_, worker, storage_.get(), /*shared=*/store_.workers() > 1);
  if (storage_) transaction->journal().set_lane(&storage_->log().lane(worker));
  return transaction;
}

std::vector<std::shared_ptr<Job>> Engine::MakeJobs(size_t worker) {
  std::vector<std::shared_ptr<Job>> jobs = {std::make_shared<Expirer>(store_),
                                            std::make_shared<Reaper>(store_)};
  if (storage_) jobs.push_back(checkpointer_);
  if (storage_ && worker == 0) jobs.push_back(std::make_shared<Housekeeping>(*this));
  return jobs;
}

WriteGate Engine::Gate(Workplace& place) {
  if (storage_ && log()->lane(place.transaction.worker()).size() > kMaxLaneBytes) return WriteGate::kWait;
  return WriteGate::kOpen;
}

void Engine::OnLogProgress() {
  listener_.OnLogProgress();
  if (checkpointer_ && checkpointer_->awaits_log()) listener_.OnJobReady();
}

void Engine::OnValuePlaced(const persistence::PlacedValue& value) {
  const PageRef page = PageRef::Adopt(value.owner);
  page.page()->OfferAddress(value.address);
}

}  // namespace cairn
