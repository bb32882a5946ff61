// The store, its files, and the background work that keeps both in shape. It knows no command and
// no socket.
//
// Open(), Recover() and Close() belong to one thread, and no worker touches the store before the
// second has returned or after the third has begun. Any thread may call the rest.
#pragma once

#include <memory>
#include <vector>

#include "core/engine/checkpointer.h"
#include "core/engine/job.h"
#include "core/engine/recovery.h"
#include "core/engine/settings.h"
#include "core/engine/snapshot.h"
#include "core/store/store.h"
#include "persistence/storage.h"

namespace cairn {

class Cleaner;
class DiskGovernor;
class Groomer;
class MemoryGovernor;
class MemorySnapshots;
class Scrubber;

struct EngineOptions {
  size_t workers = 1;
  std::vector<std::string> directories;  // With none, the data lives in memory only.
  uint64_t min_segment_bytes = persistence::StorageOptions().min_segment_bytes;
  EngineSettings settings;
};

// Called from any thread.
class EngineListener {
 public:
  // Replies that waited for the log may be free to go.
  virtual void OnLogProgress() = 0;
  // A job has something to do.
  virtual void OnJobReady() = 0;
  // Memory is ahead of the disk for good. No reply that is held may be sent.
  virtual void OnDiskFailure(const absl::Status& status) = 0;

 protected:
  ~EngineListener() = default;
};

// Whether a write may run now. The last three stop only commands that may grow the data.
enum class WriteGate : uint8_t { kOpen, kWait, kNoReplicas, kWaitToGrow, kOutOfMemory, kDiskFull };

struct EngineStats {
  int64_t memory_budget = 0;
  uint64_t spilled_values = 0;
  uint64_t defragmented = 0;
  uint64_t cleaned_bytes = 0;
  uint64_t scrub_rounds = 0;
  uint64_t scrub_mended = 0;
  uint64_t scrub_lost = 0;
};

class Engine final : private persistence::LogListener {
 public:
  static absl::StatusOr<std::unique_ptr<Engine>> Open(const persistence::Environment& environment,
                                                      const EngineOptions& options, EngineListener& listener);
  ~Engine();

  absl::Status Recover();
  absl::Status Close();

  Store& store() { return store_; }
  const io::Clock& clock() const { return environment_.clock; }
  io::FileSystem& files() const { return environment_.files; }
  // All three are null when the data lives in memory only.
  persistence::Storage* storage() { return storage_.get(); }
  persistence::LogWriter* log() { return storage_ ? &storage_->log() : nullptr; }
  Checkpointer* checkpointer() { return checkpointer_.get(); }
  uint64_t store_id() const { return storage_ ? storage_->id() : 0; }
  RecoveryProgress& recovery() { return recovery_; }

  void Configure(const EngineSettings& settings);

  std::shared_ptr<Snapshot> TakeSnapshot(Snapshot::OnReady on_ready);
  std::unique_ptr<io::Loop> MakeLoop() const {
    return environment_.make_loop ? environment_.make_loop() : nullptr;
  }
  std::unique_ptr<io::Executor> StartThread(const std::string& name) const {
    return environment_.start_executor(name);
  }

  // A worker's transaction, and the jobs that it steps, most urgent first.
  std::unique_ptr<Transaction> MakeTransaction(size_t worker);
  std::vector<std::shared_ptr<Job>> MakeJobs(size_t worker);

  // Asked before each few writes, which will log about that many bytes, with no lock held.
  WriteGate Gate(Workplace& place, uint64_t bytes);
  // Lets go of values until the data fits in memory. Returns false if the jobs should go on with it.
  bool MakeRoom(Workplace& place);
  // The same, for a thread that has the store to itself. Blocks.
  void FitInMemory(Transaction& transaction);
  EngineStats stats() const;

 private:
  Engine(const persistence::Environment& environment, const EngineOptions& options, EngineListener& listener);

  void OnLogProgress() override;
  void OnValuePlaced(const persistence::PlacedValue& value) override;
  void OnDiskFailure(const absl::Status& status) override { listener_.OnDiskFailure(status); }

  const persistence::Environment environment_;
  EngineListener& listener_;
  Store store_;
  std::unique_ptr<persistence::Storage> storage_;
  std::shared_ptr<Checkpointer> checkpointer_;
  std::shared_ptr<DiskGovernor> disk_;
  std::shared_ptr<MemoryGovernor> memory_;
  std::shared_ptr<Groomer> groomer_;
  std::shared_ptr<Cleaner> cleaner_;
  std::shared_ptr<Scrubber> scrubber_;
  std::shared_ptr<MemorySnapshots> memory_snapshots_;
  RecoveryProgress recovery_;
};

}  // namespace cairn
