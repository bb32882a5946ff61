// Keeps dump.rdb, which holds the default namespace for people's backup jobs. Cairn itself recovers from
// its log. Any worker may call it.
//
// Invariant: the file is replaced whole or not at all, and one that Cairn has neither written nor
// imported is never replaced, but moved aside.
#pragma once

#include <mutex>
#include <optional>

#include "core/migration/rdb_export.h"
#include "core/server/helper_thread.h"
#include "core/server/server.h"

namespace cairn {

class DumpFile final : public Feature {
 public:
  // How the file that was there at the start came to be.
  enum class Provenance : uint8_t { kOwn, kJustImported, kImportedBefore, kForeign };
  using Ticket = uint64_t;

  explicit DumpFile(Server& server);

  void Tick(Worker& worker) override;
  void AddInfo(Session& session, InfoWriter& info) override;
  void StopThreads() override { thread_.Stop(); }
  absl::Status Close() override;

  // `came_from_redis` says that one was imported at some time, so that someone may rely on it.
  void NoteFound(Provenance provenance, bool came_from_redis);

  // Asks for a file that has every change so far.
  Ticket Request();
  // Nothing until that save has ended.
  std::optional<absl::Status> Outcome(Ticket ticket) const;
  bool busy() const;
  int64_t last_save_seconds() const;
  // In place of what the rules say.
  void set_saves_at_stop(bool saves);

 private:
  struct Save;

  uint64_t Changes() const;
  std::string Rules(const Config& config) const;
  bool IsDue(const Config& config) const;
  // On the thread, or once that has stopped.
  void Continue();
  absl::Status Begin(std::shared_ptr<Snapshot> snapshot);
  absl::Status Publish();
  void End(const absl::Status& status);

  Server& server_;
  mutable std::mutex mutex_;
  Ticket requested_ = 0;
  Ticket begun_ = 0;
  Ticket ended_ = 0;
  absl::Status last_status_;
  int64_t last_save_millis_;
  int64_t last_try_millis_ = 0;
  uint64_t saves_ = 0;
  uint64_t saved_changes_ = 0;
  bool may_be_stale_ = true;  // By changes from before the start.
  bool is_foreign_ = false;
  bool came_from_redis_ = false;
  std::optional<bool> saves_at_stop_;

  std::shared_ptr<Save> save_;
  HelperThread thread_;
};

Family SaveCommands();

}  // namespace cairn
