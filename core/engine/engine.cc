#include "core/engine/engine.h"

#include "core/engine/cleaner.h"
#include "core/engine/disk_governor.h"
#include "core/engine/expirer.h"
#include "core/engine/groomer.h"
#include "core/engine/memory_governor.h"
#include "core/engine/memory_snapshots.h"
#include "core/engine/name_sorter.h"
#include "core/engine/scrubber.h"
#include "core/engine/warmer.h"
#include "io/try.h"

namespace cairn {
namespace {

// A worker's writes wait while this much of its log is not yet on its way to the disk.
constexpr size_t kMaxLaneBytes = 4 << 20;

// Recovery goes on over the limit rather than wait for a disk that is full.
constexpr unsigned kTriesToFit = 1000;

// With no files, versions start from the time, so that one from before a restart hardly comes again.
// They last for over a century from 2026.
constexpr int64_t kFirstVersionedMillis = 1'767'225'600'000;
constexpr int64_t kVersionsPerMilli = 256;

class Reaper final : public Job {
 public:
  explicit Reaper(Store& store) : store_(store) {}
  void Tick(Workplace&) override { store_.reclaimer().Collect(); }
  bool Step(Workplace&) override { return store_.graveyard().Step(); }

 private:
  Store& store_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(const persistence::Environment& environment,
                                                     const EngineOptions& options, EngineListener& listener) {
  std::unique_ptr<Engine> engine(new Engine(environment, options, listener));
  Engine& self = *engine;
  const auto wake = [&listener] { listener.OnJobReady(); };
  if (options.directories.empty()) {
    self.memory_snapshots_ = std::make_shared<MemorySnapshots>(self.store_, environment.clock, wake);
  } else {
    const persistence::StorageOptions files{.directories = options.directories,
                                            .sync = options.settings.sync,
                                            .min_segment_bytes = options.min_segment_bytes,
                                            .lanes = options.workers};
    self.storage_ = TRY(persistence::Storage::Open(environment, files, self));
    persistence::Storage& storage = *self.storage_;
    self.checkpointer_ = std::make_shared<Checkpointer>(self.store_, storage, environment.clock, wake);
    self.disk_ = std::make_shared<DiskGovernor>(self.store_, storage, *self.checkpointer_);
    self.cleaner_ = std::make_shared<Cleaner>(storage, *self.checkpointer_, *self.disk_, wake);
    self.scrubber_ = std::make_shared<Scrubber>(storage, *self.checkpointer_, environment.clock, wake);
  }
  self.memory_ = std::make_shared<MemoryGovernor>(self.store_, self.storage(), self.disk_.get(),
                                                  environment.measures_memory);
  self.groomer_ = std::make_shared<Groomer>(*self.memory_, environment.clock);
  self.Configure(options.settings);
  return engine;
}

Engine::Engine(const persistence::Environment& environment, const EngineOptions& options,
               EngineListener& listener)
    : environment_(environment),
      listener_(listener),
      store_(options.workers, HashName("index", environment.seed), environment.clock.UnixMillis()) {}

Engine::~Engine() {
  if (storage_) storage_->StopThreads();
  scrubber_.reset();
  cleaner_.reset();
  checkpointer_.reset();
  storage_.reset();
}

absl::Status Engine::Recover() {
  if (!storage_) {
    store_.RaiseClocks(std::max<int64_t>(clock().UnixMillis() - kFirstVersionedMillis, 0) *
                       kVersionsPerMilli);
    return absl::OkStatus();
  }
  const Recovered recovered =
      TRY(cairn::Recover(store_, *storage_, environment_, recovery_,
                         [this](Transaction& transaction) { FitInMemory(transaction); }));
  checkpointer_->set_stats(recovered.checkpoint);
  storage_->retention().NoteStart(clock().UnixMillis());
  disk_->Start(recovered.log_bytes);
  return absl::OkStatus();
}

void Engine::FitInMemory(Transaction& transaction) {
  if (!memory_->IsOver(transaction.worker())) return;
  Workplace place{transaction, nullptr, [] {}};
  memory_->Tick(place);
  for (unsigned tries = 0; tries < kTriesToFit && memory_->MakeRoom(place) == MemoryGovernor::Room::kSoon;
       ++tries) {
    storage_->blob_thread().Drain();
  }
}

absl::Status Engine::Close() {
  if (!storage_) return absl::OkStatus();
  absl::Status status = storage_->Close();
  storage_->StopThreads();
  return status;
}

void Engine::Configure(const EngineSettings& settings) {
  memory_->Configure(settings);
  if (!storage_) return;
  storage_->log().SetPolicy(settings.sync);
  disk_->Configure(settings);
  storage_->retention().set_seconds(settings.log_retention_seconds);
  scrubber_->set_interval(std::chrono::seconds(settings.scrub_interval_seconds));
}

std::shared_ptr<Snapshot> Engine::TakeSnapshot(Snapshot::OnReady on_ready) {
  return storage_ ? TakeCheckpointSnapshot(*checkpointer_, *storage_, std::move(on_ready))
                  : memory_snapshots_->Take(std::move(on_ready));
}

std::unique_ptr<Transaction> Engine::MakeTransaction(size_t worker) {
  auto transaction =
      std::make_unique<Transaction>(store_, worker, storage_.get(), /*shared=*/store_.workers() > 1);
  if (storage_) transaction->journal().set_lane(&storage_->log().lane(worker));
  return transaction;
}

std::vector<std::shared_ptr<Job>> Engine::MakeJobs(size_t worker) {
  std::vector<std::shared_ptr<Job>> jobs = {std::make_shared<Expirer>(store_),
                                            std::make_shared<Reaper>(store_), memory_};
  jobs.push_back(storage_ ? std::shared_ptr<Job>(checkpointer_) : memory_snapshots_);
  if (worker != 0) return jobs;
  jobs.insert(jobs.end(), {std::make_shared<NameSorter>(), groomer_});
  if (!storage_) return jobs;
  const auto warmer = std::make_shared<Warmer>(*memory_, *storage_, [this] { listener_.OnJobReady(); });
  jobs.insert(jobs.end(), {disk_, cleaner_, scrubber_, warmer});
  return jobs;
}

WriteGate Engine::Gate(Workplace& place, uint64_t bytes) {
  const size_t worker = place.transaction.worker();
  if (storage_) {
    if (log()->lane(worker).size() > kMaxLaneBytes) return WriteGate::kWait;
    const DiskGovernor::Room room = disk_->RoomFor(bytes);
    if (room != DiskGovernor::Room::kEnough) {
      return room == DiskGovernor::Room::kSoon ? WriteGate::kWaitToGrow : WriteGate::kDiskFull;
    }
  }
  if (!memory_->IsOver(worker)) return WriteGate::kOpen;
  switch (memory_->MakeRoom(place)) {
    case MemoryGovernor::Room::kEnough: return WriteGate::kOpen;
    case MemoryGovernor::Room::kSoon: return WriteGate::kWaitToGrow;
    case MemoryGovernor::Room::kNone: break;
  }
  return WriteGate::kOutOfMemory;
}

bool Engine::MakeRoom(Workplace& place) {
  return !memory_->IsOver(place.transaction.worker()) ||
         memory_->MakeRoom(place) != MemoryGovernor::Room::kSoon;
}

EngineStats Engine::stats() const {
  EngineStats stats{.memory_budget = memory_->budget(),
                    .spilled_values = memory_->spilled(),
                    .defragmented = groomer_->moved()};
  if (!storage_) return stats;
  stats.cleaned_bytes = cleaner_->moved_bytes();
  stats.scrub_rounds = scrubber_->stats().rounds.value();
  stats.scrub_mended = scrubber_->stats().mended;
  stats.scrub_lost = scrubber_->stats().lost;
  return stats;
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
