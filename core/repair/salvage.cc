#include "core/repair/salvage.h"

#include <glog/logging.h>

#include "core/engine/engine.h"
#include "core/pages/memory.h"
#include "core/store/collection.h"

namespace cairn {
namespace {

constexpr size_t kBytesPerFlush = 4 << 20;

// The new store. It has no worker, so its log is written by flushing.
class Target final : public Survivors, private EngineListener {
 public:
  Target(const persistence::Environment& environment, std::string directory, uint64_t max_memory)
      : environment_(environment), directory_(std::move(directory)), max_memory_(max_memory) {}

  absl::Status PutValue(KeyspaceId keyspace, const Entry& entry, std::string_view bytes) override {
    TRY(Open());
    KeyOf(keyspace, entry).SetValue(entry.type(), bytes, entry.deadline());
    return Commit();
  }

  absl::Status PutItems(KeyspaceId keyspace, const Entry& entry, const PackedItems& items) override {
    TRY(Open());
    Collection collection(KeyOf(keyspace, entry), entry.type());
    for (size_t i = 0; i < items.size(); ++i) {
      entry.type() == Type::kList ? collection.InsertAt(collection.size(), items[i].value)
                                  : void(collection.Put(items[i]));
    }
    if (collection.key().deadline() != entry.deadline()) collection.key().SetDeadline(entry.deadline());
    return Commit();
  }

  absl::Status Close() {
    TRY(Open());
    return engine_->Close();
  }

 private:
  // Not before the old store has been found, so that a mistyped path leaves nothing behind.
  absl::Status Open() {
    if (engine_) return absl::OkStatus();
    const EngineOptions options{
        .directories = {directory_},
        .settings = {.sync = persistence::SyncPolicy::kNever, .max_memory = DataBytes() + max_memory_}};
    engine_ = TRY(Engine::Open(environment_, options, *this));
    TRY(engine_->Recover());
    transaction_ = engine_->MakeTransaction(0);
    return absl::OkStatus();
  }

  Key KeyOf(KeyspaceId keyspace, const Entry& entry) {
    return transaction_->Locate(keyspace, transaction_->Hash(entry.name()));
  }

  absl::Status Commit() {
    CHECK(transaction_->Commit().ok());
    if (engine_->log()->lane(0).size() < kBytesPerFlush) return absl::OkStatus();
    TRY(engine_->log()->Flush());
    engine_->FitInMemory(*transaction_);
    return absl::OkStatus();
  }

  void OnLogProgress() override {}
  void OnJobReady() override {}
  void OnDiskFailure(const absl::Status&) override {}  // Flush() and Close() return it.

  const persistence::Environment& environment_;
  const std::string directory_;
  const uint64_t max_memory_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Transaction> transaction_;
};

}  // namespace

absl::StatusOr<InspectionTotals> Salvage(const persistence::Environment& environment,
                                         const std::vector<std::string>& directories,
                                         const std::string& target, uint64_t max_memory,
                                         const Findings& findings) {
  if (const auto names = environment.files.List(target); names.ok() && !names->empty()) {
    return absl::FailedPreconditionError(target + " is not empty");
  }
  Target copy(environment, target, max_memory);
  const InspectionTotals totals = TRY(Inspect(environment, directories, findings, &copy));
  TRY(copy.Close());
  return totals;
}

}  // namespace cairn
