#include "core/repair/new_store.h"

#include <glog/logging.h>

#include "core/pages/memory.h"
#include "io/whole_file.h"

namespace cairn {
namespace {

constexpr size_t kBytesPerFlush = 4 << 20;

}  // namespace

absl::Status NewStore::CheckEmpty() const {
  const auto names = environment_.files.List(directory_);
  const bool is_empty = !names.ok() || names->empty() || *names == std::vector<std::string>{"lost+found"};
  return is_empty ? absl::OkStatus() : absl::FailedPreconditionError(directory_ + " is not empty");
}

absl::StatusOr<Transaction*> NewStore::Open() {
  if (engine_) return transaction_.get();
  const EngineOptions options{
      .directories = {directory_},
      .settings = {.sync = persistence::SyncPolicy::kNever, .max_memory = DataBytes() + max_memory_}};
  engine_ = TRY(Engine::Open(environment_, options, *this));
  TRY(io::ReplaceFile(environment_.files, directory_ + std::string(persistence::kUnfinishedStore), ""));
  TRY(engine_->Recover());
  transaction_ = engine_->MakeTransaction(0);
  transaction_->set_mirrors(true);
  return transaction_.get();
}

absl::Status NewStore::Commit() {
  CHECK(transaction_->Commit().ok());
  transaction_->TakeNews();
  if (engine_->log()->lane(0).size() < kBytesPerFlush) return absl::OkStatus();
  TRY(engine_->log()->Flush());
  engine_->store().reclaimer().Collect();
  engine_->FitInMemory(*transaction_);
  return absl::OkStatus();
}

absl::Status NewStore::Close(Version least_version) {
  TRY(Open());
  engine_->log()->CutAt(least_version);
  TRY(engine_->Close());
  TRY(environment_.files.Remove(directory_ + std::string(persistence::kUnfinishedStore)));
  return environment_.files.SyncDirectory(directory_);
}

}  // namespace cairn
