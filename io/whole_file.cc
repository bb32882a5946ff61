#include "io/whole_file.h"

#include "io/try.h"

namespace cairn::io {

absl::StatusOr<std::optional<std::string>> ReadIfPresent(FileSystem& files, const std::string& path) {
  auto opened = files.Open(path, OpenMode::kReadOnly, Caching::kBuffered);
  if (absl::IsNotFound(opened.status())) return std::nullopt;
  const auto file = TRY(opened);
  std::string bytes(TRY(file->Size()), '\0');
  bytes.resize(TRY(file->Read(0, bytes)));
  return bytes;
}

absl::Status ReplaceFile(FileSystem& files, const std::string& path, std::string_view bytes) {
  const auto file = TRY(files.Open(path + ".new", OpenMode::kCreate, Caching::kBuffered));
  TRY(file->Write(0, bytes));
  TRY(file->Sync());
  TRY(files.Rename(path + ".new", path));
  const size_t slash = path.rfind('/');
  return files.SyncDirectory(slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1)));
}

absl::StatusOr<std::unique_ptr<File>> OpenUnnamed(FileSystem& files, const std::string& path) {
  std::unique_ptr<File> file = TRY(files.Open(path, OpenMode::kCreate, Caching::kBuffered));
  TRY(files.Remove(path));
  return file;
}

}  // namespace cairn::io
