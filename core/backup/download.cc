#include "core/backup/download.h"

#include <glog/logging.h>

#include <algorithm>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "io/try.h"

namespace cairn {
namespace {

using enum Frame::Kind;

// Passes on the frames that hold something, up to the last.
absl::Status ReceiveAll(Peer& server, const Progress& progress,
                        absl::FunctionRef<absl::Status(const Frame&)> take) {
  TRY(server.Receive());
  for (;;) {
    const std::string bytes = TRY(server.Receive());
    const std::optional<Frame> frame = Frame::Parse(bytes);
    if (!frame) return absl::DataLossError("the server sent something that is not part of the protocol");
    if (frame->kind == kDone) return absl::OkStatus();
    if (frame->kind == kProgress) progress(static_cast<uint8_t>(frame->body[0]));
    if (frame->kind != kProgress && frame->kind != kPulse) TRY(take(*frame));
  }
}

absl::Status Summarize(const Frame& frame, BackupSummary& summary) {
  if (frame.kind == kSnapshot)
    summary = {.is_full = 1,
               .to = frame.stamp().group,
               .first_millis = frame.stamp().unix_millis,
               .last_millis = frame.stamp().unix_millis,
               // Its keys may all be older, because a deletion leaves no record in it.
               .last_version = frame.stamp().group.version};
  if (frame.kind == kWhole) summary.first_version = summary.last_version;
  if (frame.kind == kGroup) {
    const persistence::Group group = frame.group();
    summary.to = group.position();
    summary.last_millis = group.header.unix_millis;
  }
  const bool is_whole = ForEachRecordIn(frame, [&](const persistence::Record& record) {
    if (record.op != persistence::Op::kMark) {
      summary.last_version = std::max(summary.last_version, record.version);
    } else if (frame.kind == kRecords && LogPoint::OfMark(record).run != 0) {
      summary.to = LogPoint::OfMark(record);
    }
  });
  return is_whole ? absl::OkStatus()
                  : absl::DataLossError("the server sent a record that this version does not know");
}

}  // namespace

absl::StatusOr<std::optional<BackupFile>> TakeBackup(Peer server, io::FileSystem& files,
                                                     const std::string& directory, bool whole,
                                                     const Progress& progress) {
  TRY(files.MakeDirectory(directory));
  if (files.Open(directory + "/manifest", io::OpenMode::kReadOnly, io::Caching::kBuffered).ok()) {
    return absl::FailedPreconditionError(directory + " is a server's directory, and not a backup's");
  }
  const std::unique_ptr<io::File> lock = TRY(files.Lock(directory + "/lock"));
  const std::vector<BackupFile> earlier = TRY(BackupFile::List(files, directory));
  BackupFile file{.number = earlier.empty() ? 1 : earlier.back().number + 1};
  const auto base = std::find_if(earlier.rbegin(), earlier.rend(), [](const BackupFile& each) {
    return each.summary.is_full != 0 || !each.damage.ok();
  });
  LOG_IF(WARNING, base != earlier.rend() && !base->damage.ok())
      << base->damage.message() << ", so this backup is a full one";
  if (!whole && base != earlier.rend() && base->damage.ok()) {
    const BackupSummary& last = earlier.back().summary;
    file.summary = {
        0, last.to, last.to, last.last_millis, last.last_millis, last.last_version, last.last_version};
  }
  const std::string unfinished = directory + "/unfinished";
  const absl::Cleanup tidy = [&] { files.Remove(unfinished).IgnoreError(); };
  BackupWriter writer(TRY(files.Open(unfinished, io::OpenMode::kCreate, io::Caching::kBuffered)));
  server.Send({"CAIRN.BACKUP", ToText(file.summary.from)});
  TRY(ReceiveAll(server, progress, [&](const Frame& frame) -> absl::Status {
    TRY(Summarize(frame, file.summary));
    return writer.Add(frame);
  }));
  if (file.summary.is_full == 0 && file.summary.to == file.summary.from) return std::nullopt;
  file.size = TRY(writer.Finish(file.summary));
  file.path = BackupFile::PathOf(directory, file.number, file.summary.is_full != 0);
  TRY(files.Rename(unfinished, file.path));
  TRY(files.SyncDirectory(directory));
  return file;
}

absl::StatusOr<std::vector<std::string>> TakeExport(Peer server, io::FileSystem& files,
                                                    std::string_view space, const std::string& path,
                                                    const Progress& progress) {
  const std::string unfinished = path + ".new";
  const std::unique_ptr<io::File> file =
      TRY(files.Open(unfinished, io::OpenMode::kCreate, io::Caching::kBuffered));
  const absl::Cleanup tidy = [&] { files.Remove(unfinished).IgnoreError(); };
  std::vector<std::string> omissions;
  uint64_t size = 0;
  server.Send({"CAIRN.EXPORT", space});
  TRY(ReceiveAll(server, progress, [&](const Frame& frame) {
    if (frame.kind == kOmission) omissions.emplace_back(frame.body);
    return frame.kind == kFile ? file->Write(std::exchange(size, size + frame.body.size()), frame.body)
                               : absl::OkStatus();
  }));
  TRY(file->Sync());
  TRY(files.Rename(unfinished, path));
  TRY(files.SyncDirectory(std::filesystem::absolute(path).parent_path()));
  return omissions;
}

}  // namespace cairn
