#include "io/posix_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "io/system_error.h"
#include "io/try.h"

namespace cairn::io {
namespace {

// Linux moves a little under 2 GB in one call.
constexpr size_t kMaxTransfer = size_t{1} << 30;

absl::Status Check(long result, std::string_view action, std::string_view path) {
  return result < 0 ? SystemError(errno, action, path) : absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<PosixFile>> OpenWith(const std::string& path, int flags) {
  const int descriptor = TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
  TRY(Check(descriptor, "cannot open", path));
  return std::make_unique<PosixFile>(descriptor, path);
}

class PosixFileSystem final : public FileSystem {
 public:
  absl::StatusOr<std::unique_ptr<File>> Open(const std::string& path, OpenMode mode,
                                             Caching caching) override {
    const int flags = mode == OpenMode::kReadOnly    ? O_RDONLY
                      : mode == OpenMode::kReadWrite ? O_RDWR
                                                     : O_RDWR | O_CREAT | O_TRUNC;
    auto file = TRY(OpenWith(path, flags));
    // A file system without direct I/O refuses the flag, and the file stays buffered.
    if (caching == Caching::kDirect) fcntl(file->descriptor(), F_SETFL, O_DIRECT);
    // A killed process may still have a write in flight. It holds the file, and so this lock, until that
    // ends.
    if (caching == Caching::kDirect && mode != OpenMode::kReadOnly) {
      TRY(Check(TEMP_FAILURE_RETRY(flock(file->descriptor(), LOCK_EX)), "cannot lock", path));
    }
    return file;
  }

  absl::StatusOr<std::unique_ptr<File>> Lock(const std::string& path) override {
    auto file = TRY(OpenWith(path, O_RDONLY | O_CREAT));
    if (flock(file->descriptor(), LOCK_EX | LOCK_NB) == 0) return file;
    return errno == EWOULDBLOCK ? absl::UnavailableError(path + " is locked")
                                : SystemError(errno, "cannot lock", path);
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    return Check(rename(from.c_str(), to.c_str()), "cannot rename", from);
  }

  absl::Status Remove(const std::string& path) override {
    return Check(unlink(path.c_str()), "cannot remove", path);
  }

  absl::Status SyncDirectory(const std::string& path) override {
    const auto directory = TRY(OpenWith(path, O_RDONLY | O_DIRECTORY));
    return Check(fsync(directory->descriptor()), "cannot sync", path);
  }

  absl::Status MakeDirectory(const std::string& path) override {
    std::error_code error;
    if (std::filesystem::is_directory(path, error)) return absl::OkStatus();
    std::filesystem::path full = std::filesystem::absolute(path, error).lexically_normal();
    if (error) return SystemError(error.value(), "cannot create", path);
    if (!full.has_filename()) full = full.parent_path();
    TRY(MakeDirectory(full.parent_path()));
    TRY(Check(mkdir(full.c_str(), S_IRWXU), "cannot create the directory", full.native()));
    return SyncDirectory(full.parent_path());
  }

  absl::StatusOr<std::vector<std::string>> List(const std::string& path) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) return SystemError(error.value(), "cannot list", path);
    std::sort(names.begin(), names.end());
    return names;
  }

  absl::StatusOr<DiskSpace> Space(const std::string& path) override {
    struct stat file {};
    struct statvfs disk {};
    TRY(Check(stat(path.c_str(), &file), "cannot examine", path));
    TRY(Check(statvfs(path.c_str(), &disk), "cannot measure the disk of", path));
    return DiskSpace{file.st_dev, disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize};
  }
};

}  // namespace

FileSystem& SystemFiles() {
  static PosixFileSystem files;
  return files;
}

PosixFile::~PosixFile() { close(descriptor_); }

absl::StatusOr<size_t> PosixFile::Read(uint64_t offset, std::span<char> into) {
  size_t done = 0;
  while (done < into.size()) {
    const size_t asked = std::min(into.size() - done, kMaxTransfer);
    const ssize_t got =
        TEMP_FAILURE_RETRY(pread(descriptor_, &into[done], asked, static_cast<off_t>(offset + done)));
    TRY(Check(got, "cannot read", path_));
    if (got == 0) break;
    done += got;
  }
  return done;
}

absl::Status PosixFile::WriteWith(int flags, uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const iovec piece{const_cast<char*>(bytes.data()), std::min(bytes.size(), kMaxTransfer)};
    const ssize_t written =
        TEMP_FAILURE_RETRY(pwritev2(descriptor_, &piece, 1, static_cast<off_t>(offset), flags));
    TRY(Check(written, "cannot write", path_));
    offset += written;
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status PosixFile::Sync() { return Check(fdatasync(descriptor_), "cannot sync", path_); }

absl::Status PosixFile::Allocate(uint64_t size) {
  const int error = posix_fallocate(descriptor_, 0, static_cast<off_t>(size));
  return error == 0 ? absl::OkStatus() : SystemError(error, "cannot make room for", path_);
}

absl::StatusOr<uint64_t> PosixFile::Size() {
  struct stat file {};
  TRY(Check(fstat(descriptor_, &file), "cannot examine", path_));
  return file.st_size;
}

absl::StatusOr<int64_t> PosixFile::ModifiedSeconds() {
  struct stat file {};
  TRY(Check(fstat(descriptor_, &file), "cannot examine", path_));
  return file.st_mtime;
}

}  // namespace cairn::io
