#include "core/migration/importer.h"

#include <fmt/format.h>

#include "core/migration/dump_file.h"
#include "core/scripting/scripting.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

// Its names are fingerprints.
constexpr std::string_view kKind = "imported";
constexpr std::string_view kDump = "dump";
constexpr std::chrono::seconds kProgressInterval(2);

bool HasData(Server& server) {
  const KeyspaceList keyspaces = server.engine().store().Keyspaces();
  return server.feature<Scripting>().CountsOf(*server.default_namespace()).libraries > 0 ||
         std::any_of(keyspaces->begin(), keyspaces->end(), [](const LiveKeyspace& live) {
           return live.space->id() != kCatalogNamespace && live.keyspace->usage().keys > 0;
         });
}

}  // namespace

absl::Status Importer::Load(Transaction& transaction) {
  ClearStaging(server_, transaction);
  const std::shared_ptr<const Config> config = server_.config();
  const bool has_data = HasData(server_);
  absl::StatusOr<RedisFiles> found = RedisFiles::Find(*config, server_.engine(), has_data);
  if (!found.ok() && has_data) {
    LOG(WARNING) << "Not importing, because this store has data of its own: " << found.status().message();
    server_.feature<DumpFile>().NoteFound(DumpFile::Provenance::kForeign, /*came_from_redis=*/false);
    return absl::OkStatus();
  }
  found_ = TRY(found);
  const auto imported = TRY(Catalog(transaction, kKind).ReadAll());
  const bool has_dump = found_.dump || found_.has_own_dump;
  const bool came_from_redis =
      std::any_of(imported.begin(), imported.end(), [](const auto& file) { return file.second == kDump; });
  LOG_IF(WARNING, found_.append_only && imported.contains(found_.append_only->fingerprint))
      << found_.append_only->paths.back()
      << " is as it was at the import. Move Redis's append-only files away: "
      << "with appendonly yes, Redis would load them in place of a newer dump.rdb";
  auto provenance = found_.dump ? DumpFile::Provenance::kImportedBefore : DumpFile::Provenance::kOwn;
  for (std::optional<RedisData>* data : {&found_.dump, &found_.append_only}) {
    if (*data && imported.contains((*data)->fingerprint)) data->reset();
  }
  if (found_.dump) provenance = DumpFile::Provenance::kForeign;
  // Someone may have put it back to undo a flush, as they would for Redis.
  if (!has_data && !found_.dump && found_.dump_holds_data) {
    LOG(WARNING) << "Starting empty beside " << config->Locate(config->rdb_file)
                 << ", because this store wrote or imported it and has been emptied since. To load it, start "
                    "Cairn in a directory that holds only that file";
    provenance = DumpFile::Provenance::kForeign;
  }
  server_.feature<DumpFile>().NoteFound(provenance, came_from_redis && has_dump);

  chosen_ = found_.Choose(*config);
  if (chosen_ == nullptr) return absl::OkStatus();
  if (has_data) {
    LOG(WARNING) << "Not importing " << chosen_->paths.front() << ", because this store has data of its own";
    return absl::OkStatus();
  }
  LOG(INFO) << fmt::format("Importing {}: {} MB", fmt::join(chosen_->paths, ", "), chosen_->bytes >> 20);
  transaction.store().SetReplica(true);
  server_.HoldLoading();
  active_ = true;
  return absl::OkStatus();
}

std::shared_ptr<Job> Importer::MakeJob() {
  return MakeJobOf([this](Workplace& place) {
    return active_ && place.transaction.worker() == 0 && Step(server_.worker(0));
  });
}

void Importer::OnLogProgress() {
  if (active_) server_.worker(0).WakeForJobs();
}

bool Importer::Step(Worker& worker) {
  absl::Status status;
  const Mirror::Outcome outcome =
      mirror_.Run(worker, [&](Transaction& transaction) { status = Advance(transaction); });
  if (outcome == Mirror::Outcome::kDiskFull) status = absl::ResourceExhaustedError("the disk is full");
  if (status.ok() && !finished_) {
    ShowProgress();
    return outcome != Mirror::Outcome::kAwaitsLog;
  }
  active_ = false;
  source_.reset();
  if (!status.ok()) {
    const std::string& path = chosen_->paths[std::min(files_done_, chosen_->paths.size() - 1)];
    status =
        absl::Status(status.code(), fmt::format("cannot import {}: {}", path, std::string(status.message())));
  } else if (found_.dump) {
    server_.feature<DumpFile>().NoteFound(
        chosen_->is_append_only ? DumpFile::Provenance::kImportedBefore : DumpFile::Provenance::kJustImported,
        /*came_from_redis=*/true);
  }
  server_.EndLoading(status);
  return true;
}

absl::Status Importer::Advance(Transaction& transaction) {
  if (!replayer_) replayer_.emplace(server_.worker(0)).Stage();
  if (files_done_ == chosen_->paths.size()) return Finish(transaction);
  if (!source_) TRY(Open(chosen_->paths[files_done_]));
  if (source_->snapshot) {
    if (!TRY(replayer_->ReadSome(*source_->snapshot, *source_->in))) source_->snapshot.reset();
  } else if (!chosen_->is_append_only ||
             !TRY(ReadCommands(/*is_last=*/files_done_ + 1 == chosen_->paths.size()))) {
    bytes_done_ += source_->in->offset();
    ++files_done_;
    source_.reset();
  }
  return absl::OkStatus();
}

absl::Status Importer::Open(const std::string& path) {
  Source& source = source_.emplace(
      Source{TRY(server_.engine().files().Open(path, io::OpenMode::kReadOnly, io::Caching::kBuffered))});
  std::array<char, 8> start{};
  TRY(source.file->Read(0, start));
  source.in.emplace(*source.file, TRY(source.file->Size()));
  // Later commands may lift a deadline that has passed.
  const Deadline earliest = chosen_->is_append_only ? 0 : server_.engine().clock().UnixMillis();
  if (!chosen_->is_append_only || rdb::IsFile({start.data(), start.size()}))
    source.snapshot.emplace(*source.in, earliest);
  replayer_->Select(0);
  return absl::OkStatus();
}

absl::StatusOr<bool> Importer::ReadCommands(bool is_last) {
  rdb::Input& in = *source_->in;
  std::string& commands = source_->commands;
  commands += in.Bytes(std::min<uint64_t>(in.left(), kMirroredBytesPerStep));
  if (!in.ok()) return absl::DataLossError(in.error());
  std::string_view rest = commands;
  absl::StatusOr<bool> ran = true;
  while (ran.ok() && *ran) ran = replayer_->RunNext(rest);
  const uint64_t offset = in.offset() - rest.size();
  if (!ran.ok())
    return absl::FailedPreconditionError(
        fmt::format("{}, at byte {}", std::string(ran.status().message()), offset));
  commands.erase(0, commands.size() - rest.size());
  if (in.left() > 0) return true;
  if (commands.empty() || (commands.starts_with('#') && commands.find('*') == std::string::npos))
    return false;
  const std::string problem = fmt::format("it ends inside the command or transaction at byte {}", offset);
  if (!is_last || !server_.config()->loads_truncated_aof) return absl::FailedPreconditionError(problem);
  LOG(WARNING) << chosen_->paths.back() << ": " << problem
               << ", which is left out, as aof-load-truncated says";
  return false;
}

absl::Status Importer::Finish(Transaction& transaction) {
  TRY(replayer_->Adopt());
  if (found_.dump) Catalog(transaction, kKind).Put(found_.dump->fingerprint, kDump);
  if (found_.append_only) Catalog(transaction, kKind).Put(found_.append_only->fingerprint, "append-only");
  transaction.store().SetReplica(server_.config()->replication.primary.has_value());
  finished_ = true;
  return absl::OkStatus();
}

void Importer::ShowProgress() {
  RecoveryProgress& progress = server_.engine().recovery();
  progress.total_bytes = std::max<uint64_t>(chosen_->bytes, 1);
  progress.done_bytes = bytes_done_ + (source_ && source_->in ? source_->in->offset() : 0);
  const io::Duration now = server_.engine().clock().Steady();
  if (shown_ == io::Duration()) shown_ = now;
  if (now - shown_ < kProgressInterval) return;
  shown_ = now;
  LOG(INFO) << "Importing: " << progress.done_bytes * 100 / progress.total_bytes << "%";
}

}  // namespace cairn
