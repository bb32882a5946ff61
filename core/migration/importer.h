// Imports the files that Redis has left, if the store has no data of its own. It only reads them.
//
// Invariant: the data appears whole or not at all, and clients get -LOADING until then. The catalog
// remembers the files, so that a store that has been emptied does not take them again.
#pragma once

#include <memory>

#include "core/migration/mirror.h"
#include "core/migration/redis_files.h"
#include "core/migration/redis_replayer.h"

namespace cairn {

class Importer final : public Feature {
 public:
  explicit Importer(Server& server) : server_(server) {}

  absl::Status Load(Transaction& transaction) override;
  std::shared_ptr<Job> MakeJob() override;
  void OnLogProgress() override;

 private:
  // One of the files, which is an RDB file, commands, or the one and then the other.
  struct Source {
    std::unique_ptr<io::File> file;
    std::optional<rdb::Input> in;
    std::optional<rdb::FileReader> snapshot;
    std::string commands;
  };

  bool Step(Worker& worker);
  absl::Status Advance(Transaction& transaction);
  absl::Status Open(const std::string& path);
  // Returns whether the file has more.
  absl::StatusOr<bool> ReadCommands(bool is_last);
  absl::Status Finish(Transaction& transaction);
  void ShowProgress();

  Server& server_;
  std::atomic<bool> active_ = false;
  RedisFiles found_;
  const RedisData* chosen_ = nullptr;

  // The first worker's.
  Mirror mirror_;
  std::optional<RedisReplayer> replayer_;
  std::optional<Source> source_;
  size_t files_done_ = 0;
  uint64_t bytes_done_ = 0;
  io::Duration shown_{};
  bool finished_ = false;
};

}  // namespace cairn
