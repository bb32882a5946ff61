#include "core/backup/backup_file.h"

#include <fmt/core.h>

#include "absl/strings/numbers.h"
#include "core/store/hash.h"
#include "io/try.h"

namespace cairn {
namespace {

constexpr std::string_view kMagic = "cairnbak";
constexpr size_t kHeaderBytes = kMagic.size() + sizeof(uint64_t);
constexpr size_t kDigits = 8;
constexpr size_t kBytesPerWrite = 1 << 20;
// One large sync at the end could hold up the log of a server on the same disk.
constexpr uint64_t kBytesPerSync = 8 << 20;

struct FrameHeader {
  uint64_t size;
  uint64_t checksum;  // Seeded with the offset, so that a frame is good only in its place.
};
constexpr size_t kSummaryBytes = sizeof(FrameHeader) + 1 + sizeof(BackupSummary);

absl::Status Damage(const std::string& path, uint64_t offset) {
  return absl::DataLossError(fmt::format("{} is damaged at byte {}", path, offset));
}

// Leaves the frame in `bytes`.
absl::StatusOr<Frame> ReadFrame(io::File& file, const BackupFile& whole, uint64_t offset,
                                std::string& bytes) {
  FrameHeader header{};
  TRY(file.Read(offset, {reinterpret_cast<char*>(&header), sizeof header}));
  if (whole.size - offset < sizeof header || header.size > whole.size - offset - sizeof header)
    return Damage(whole.path, offset);
  bytes.resize(header.size);
  TRY(file.Read(offset + sizeof header, bytes));
  const std::optional<Frame> frame =
      HashName(bytes, offset) == header.checksum ? Frame::Parse(bytes) : std::nullopt;
  if (!frame) return Damage(whole.path, offset);
  return *frame;
}

absl::Status ReadSummary(io::FileSystem& files, BackupFile& whole) {
  const std::unique_ptr<io::File> file =
      TRY(files.Open(whole.path, io::OpenMode::kReadOnly, io::Caching::kBuffered));
  whole.size = TRY(file->Size());
  std::string bytes(kHeaderBytes, '\0');
  TRY(file->Read(0, bytes));
  if (whole.size < kHeaderBytes + kSummaryBytes || !bytes.starts_with(kMagic)) return Damage(whole.path, 0);
  if (const auto format = io::Load<uint64_t>(&bytes[kMagic.size()]); format != persistence::kFormatVersion) {
    return absl::FailedPreconditionError(fmt::format("{} has format {}, and this Cairn reads format {}",
                                                     whole.path, format, persistence::kFormatVersion));
  }
  const Frame last = TRY(ReadFrame(*file, whole, whole.size - kSummaryBytes, bytes));
  if (last.kind != Frame::Kind::kDone || last.body.size() != sizeof(BackupSummary))
    return Damage(whole.path, whole.size - kSummaryBytes);
  whole.summary = io::Load<BackupSummary>(last.body.data());
  return absl::OkStatus();
}

}  // namespace

std::string BackupFile::PathOf(const std::string& directory, uint64_t number, bool is_full) {
  return fmt::format("{}/{:0{}}.{}", directory, number, kDigits, is_full ? "full" : "incremental");
}

absl::StatusOr<std::vector<BackupFile>> BackupFile::List(io::FileSystem& files,
                                                         const std::string& directory) {
  std::vector<BackupFile> found;
  for (const std::string& name : TRY(files.List(directory))) {
    BackupFile file{.path = fmt::format("{}/{}", directory, name)};
    if (!absl::SimpleAtoi(name.substr(0, kDigits), &file.number) ||
        file.path != PathOf(directory, file.number, name.ends_with("full")))
      continue;
    file.summary.is_full = name.ends_with("full") ? 1 : 0;
    file.damage = ReadSummary(files, file);
    if (!absl::IsDataLoss(file.damage)) TRY(file.damage);
    found.push_back(std::move(file));
  }
  return found;
}

absl::Status BackupFile::Read(io::FileSystem& files, Visitor visit) const {
  const std::unique_ptr<io::File> file =
      TRY(files.Open(path, io::OpenMode::kReadOnly, io::Caching::kBuffered));
  std::string bytes;
  for (uint64_t offset = kHeaderBytes; offset != size - kSummaryBytes;
       offset += sizeof(FrameHeader) + bytes.size()) {
    if (!TRY(visit(TRY(ReadFrame(*file, *this, offset, bytes)), offset))) break;
  }
  return absl::OkStatus();
}

BackupWriter::BackupWriter(std::unique_ptr<io::File> file) : file_(std::move(file)) {
  buffer_.Append(kMagic);
  buffer_.Append(io::BytesOf(uint64_t{persistence::kFormatVersion}));
}

absl::Status BackupWriter::Add(const Frame& frame) {
  const size_t start = buffer_.size();
  buffer_.Append(io::BytesOf(FrameHeader()));
  buffer_.Append(io::BytesOf(frame.kind));
  buffer_.Append(frame.body);
  const std::string_view bytes = buffer_.view().substr(start + sizeof(FrameHeader));
  io::Store(buffer_.data() + start, FrameHeader{bytes.size(), HashName(bytes, written_ + start)});
  return buffer_.size() < kBytesPerWrite ? absl::OkStatus() : Flush();
}

absl::Status BackupWriter::Flush() {
  TRY(file_->Write(written_, buffer_.view()));
  const uint64_t before = std::exchange(written_, written_ + buffer_.size());
  buffer_.Clear(/*keep=*/8 * kBytesPerWrite);
  return before / kBytesPerSync == written_ / kBytesPerSync ? absl::OkStatus() : file_->Sync();
}

absl::StatusOr<uint64_t> BackupWriter::Finish(const BackupSummary& summary) {
  TRY(Add({Frame::Kind::kDone, io::BytesOf(summary)}));
  TRY(Flush());
  TRY(file_->Sync());
  return written_;
}

bool ForEachRecordIn(const Frame& frame, const std::function<void(const persistence::Record&)>& visit) {
  if (frame.kind == Frame::Kind::kGroup) return frame.group().ForEachRecord(visit);
  persistence::RecordReader reader(frame.kind == Frame::Kind::kRecords ? frame.body : std::string_view());
  while (reader.Next()) visit(reader.record());
  return reader.ok();
}

}  // namespace cairn
