#include "core/migration/dump_file.h"

#include <sstream>

#include "core/server/info_writer.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

constexpr std::string_view kRedisRules = "3600 1 300 100 60 10000";
constexpr int64_t kMillisAfterFailure = 5000;

}  // namespace

struct DumpFile::Save {
  std::string path;
  std::string unfinished;
  uint64_t changes = 0;
  std::unique_ptr<io::File> file;
  std::optional<RdbExport> writer;
};

DumpFile::DumpFile(Server& server)
    : server_(server),
      last_save_millis_(server.started_millis()),
      thread_(server.engine(), "cairn-dump", HelperThread::Manner::kModest) {
  server.commands().Add(SaveCommands());
}

uint64_t DumpFile::Changes() const {
  uint64_t changes = 0;
  for (size_t i = 0; i < server_.worker_count(); ++i)
    changes += server_.worker(i).key_stats().changes.value();
  return changes;
}

void DumpFile::NoteFound(Provenance provenance, bool came_from_redis) {
  const std::lock_guard lock(mutex_);
  is_foreign_ = provenance == Provenance::kForeign;
  may_be_stale_ = provenance != Provenance::kJustImported;
  came_from_redis_ = came_from_redis;
  saved_changes_ = Changes();
}

std::string DumpFile::Rules(const Config& config) const {
  return config.save.value_or(std::string(came_from_redis_ ? kRedisRules : ""));
}

bool DumpFile::IsDue(const Config& config) const {
  const int64_t now = server_.engine().clock().UnixMillis();
  if (requested_ > ended_ || (!last_status_.ok() && now - last_try_millis_ < kMillisAfterFailure))
    return false;
  std::istringstream rules(Rules(config));
  for (int64_t seconds = 0, changes = 0; rules >> seconds >> changes;) {
    const bool has_changed = may_be_stale_ || Changes() - saved_changes_ >= std::max<uint64_t>(changes, 1);
    if (has_changed && (now - last_save_millis_) / 1000 >= seconds) return true;
  }
  return false;
}

void DumpFile::Tick(Worker& worker) {
  std::unique_lock lock(mutex_);
  if (server_.loading() || !IsDue(worker.config())) return;
  lock.unlock();
  Request();
}

DumpFile::Ticket DumpFile::Request() {
  const std::lock_guard lock(mutex_);
  thread_.Post([this] { Continue(); });
  return requested_ = begun_ + 1;
}

std::optional<absl::Status> DumpFile::Outcome(Ticket ticket) const {
  const std::lock_guard lock(mutex_);
  return ended_ >= ticket ? std::optional(last_status_) : std::nullopt;
}

bool DumpFile::busy() const {
  const std::lock_guard lock(mutex_);
  return requested_ > ended_;
}

int64_t DumpFile::last_save_seconds() const {
  const std::lock_guard lock(mutex_);
  return last_save_millis_ / 1000;
}

void DumpFile::set_saves_at_stop(bool saves) {
  const std::lock_guard lock(mutex_);
  saves_at_stop_ = saves;
}

void DumpFile::Continue() {
  const auto again = [this] { thread_.Post([this] { Continue(); }); };
  if (!save_) {
    {
      const std::lock_guard lock(mutex_);
      if (requested_ == begun_) return;
      begun_ = requested_;
    }
    const uint64_t changes = Changes();
    const absl::Status begun = Begin(server_.engine().TakeSnapshot(again));
    save_->changes = changes;
    if (!begun.ok()) End(begun);
    return again();
  }
  const absl::StatusOr<bool> more = save_->writer->Step();
  if (absl::IsUnavailable(more.status())) return;
  if (!more.ok() || !*more) End(more.ok() ? Publish() : more.status());
  again();
}

absl::Status DumpFile::Begin(std::shared_ptr<Snapshot> snapshot) {
  const std::shared_ptr<const Config> config = server_.config();
  save_ = std::make_shared<Save>();
  save_->path = config->Locate(config->rdb_file);
  save_->unfinished = save_->path + ".new";
  io::FileSystem& files = server_.engine().files();
  TRY(files.MakeDirectory(config->directories.front()));
  save_->file = TRY(files.Open(save_->unfinished, io::OpenMode::kCreate, io::Caching::kBuffered));
  save_->writer.emplace(server_.engine(), std::move(snapshot), *save_->file,
                        RdbExport::Options{.file = {.compresses = config->compresses_rdb}});
  return absl::OkStatus();
}

absl::Status DumpFile::Publish() {
  io::FileSystem& files = server_.engine().files();
  if (std::unique_lock lock(mutex_); is_foreign_) {
    lock.unlock();
    const std::string aside =
        fmt::format("{}.not-imported-{}", save_->path, server_.engine().clock().UnixMillis() / 1000);
    const absl::Status moved = files.Rename(save_->path, aside);
    if (!absl::IsNotFound(moved)) TRY(moved);
    LOG_IF(WARNING, moved.ok()) << "Moved " << save_->path << ", which was not imported, to " << aside;
    lock.lock();
    is_foreign_ = false;
  }
  TRY(files.Rename(save_->unfinished, save_->path));
  for (const std::string& line : save_->writer->Omissions()) LOG(WARNING) << save_->path << ": " << line;
  const KeyspaceList keyspaces = server_.engine().store().Keyspaces();
  LOG_IF(WARNING, std::any_of(keyspaces->begin(), keyspaces->end(),
                              [](const LiveKeyspace& live) {
                                return live.space->id() > kCatalogNamespace && live.space->id() < kStagingBit;
                              }))
      << save_->path << " holds only the default namespace; cairn-admin backup takes all of them";
  return files.SyncDirectory(server_.config()->directories.front());
}

void DumpFile::End(const absl::Status& status) {
  const std::shared_ptr<Save> save = std::move(save_);
  if (!status.ok()) {
    LOG(ERROR) << "Cannot write " << save->path << ": " << status.message();
    server_.engine().files().Remove(save->unfinished).IgnoreError();
  }
  const std::lock_guard lock(mutex_);
  ended_ = begun_;
  last_status_ = status;
  last_try_millis_ = server_.engine().clock().UnixMillis();
  if (!status.ok()) return;
  ++saves_;
  last_save_millis_ = last_try_millis_;
  saved_changes_ = save->changes;
  may_be_stale_ = false;
}

absl::Status DumpFile::Close() {
  if (save_) server_.engine().files().Remove(std::exchange(save_, nullptr)->unfinished).IgnoreError();
  const bool is_stale = may_be_stale_ || Changes() != saved_changes_;
  if (server_.loading() ||
      !saves_at_stop_.value_or(requested_ > ended_ || (is_stale && !Rules(*server_.config()).empty()))) {
    return absl::OkStatus();
  }
  const auto write = [&]() -> absl::Status {
    TRY(Begin(WalkQuietStore(server_.engine().store())));
    LOG(INFO) << "Writing " << save_->path;
    while (TRY(save_->writer->Step())) {
    }
    return Publish();
  };
  End(write());
  return last_status_;
}

void DumpFile::AddInfo(Session& session, InfoWriter& info) {
  if (!info.Section("Persistence")) return;
  const std::lock_guard lock(mutex_);
  info.Add("rdb_last_bgsave_status", last_status_.ok() ? "ok" : "err");
  if (session.In(Mode::kConfined)) return;
  info.Add("rdb_changes_since_last_save", Changes() - saved_changes_);
  info.Add("rdb_bgsave_in_progress", requested_ > ended_ ? 1 : 0);
  info.Add("rdb_last_save_time", last_save_millis_ / 1000);
  info.Add("rdb_saves", saves_);
}

}  // namespace cairn
