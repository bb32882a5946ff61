#include "core/rdb/file_writer.h"

#include <fmt/core.h>

#include "core/rdb/input.h"
#include "core/rdb/value_writer.h"

namespace cairn::rdb {
namespace {

// One large sync at the end would hold up the log's.
constexpr uint64_t kBytesPerSync = 8 << 20;
constexpr uint64_t kBytesPerRead = 256 << 10;

std::string HeaderOf(FormatVersion version) { return fmt::format("REDIS{:04}", version); }

}  // namespace

FileWriter::FileWriter(io::File& file, Options options)
    : file_(file),
      syncs_(options.syncs),
      out_(options.compresses, [this](std::string_view bytes) { Write(bytes); }) {
  out_.Bytes(HeaderOf(kRedis72));
}

void FileWriter::AddNote(std::string_view name, std::string_view value) {
  out_.Fixed(Tag::kAuxiliary);
  out_.String(name);
  out_.String(value);
}

void FileWriter::AddLibrary(std::string_view source) {
  out_.Fixed(Tag::kLibrary);
  out_.String(source);
}

bool FileWriter::AddKey(Database db, const Key& key) {
  if (!CanHold(key)) return false;
  if (std::exchange(db_, db) != db) {
    out_.Fixed(Tag::kSelectDatabase);
    out_.Length(db);
  }
  if (key.deadline() != kNever) {
    out_.Fixed(Tag::kDeadlineMillis);
    out_.Fixed(key.deadline());
  }
  WriteValue(key, key.name(), out_);
  return true;
}

void FileWriter::Write(std::string_view bytes) {
  if (!status_.ok()) return;
  status_ = file_.Write(size_, bytes);
  size_ += bytes.size();
  checksum_ = Checksum(checksum_, bytes);
  if (!syncs_ || size_ - synced_ < kBytesPerSync) return;
  status_.Update(file_.Sync());
  synced_ = size_;
}

absl::Status FileWriter::RewriteHeader() {
  TRY(file_.Write(0, HeaderOf(out_.version())));
  Input in(file_, size_);
  while (in.left() > 0) in.Bytes(std::min(in.left(), kBytesPerRead));
  checksum_ = in.checksum();
  return in.ok() ? absl::OkStatus() : absl::DataLossError(in.error());
}

absl::StatusOr<uint64_t> FileWriter::Finish() {
  out_.Fixed(Tag::kEnd);
  out_.Flush();
  TRY(status_);
  if (out_.version() != kRedis72) TRY(RewriteHeader());
  TRY(file_.Write(size_, io::BytesOf(checksum_)));
  if (syncs_) TRY(file_.Sync());
  return size_ + sizeof checksum_;
}

}  // namespace cairn::rdb
