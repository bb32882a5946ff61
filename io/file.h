// Files and directories, behind an interface so that a test can fail a write or cut the power.
// Every call blocks, and any thread may make it. A full disk is absl::StatusCode::kResourceExhausted,
// and every error names its path.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace cairn::io {

// Offsets, lengths and buffers of direct I/O are multiples of this.
inline constexpr size_t kDirectAlignment = 4096;

enum class Caching : uint8_t { kBuffered, kDirect };
enum class OpenMode : uint8_t { kReadOnly, kReadWrite, kCreate /* empties a file that exists */ };

class File {
 public:
  virtual ~File() = default;

  // Fills `into`, or as much of it as lies before the end of the file.
  virtual absl::StatusOr<size_t> Read(uint64_t offset, std::span<char> into) = 0;
  // Writes all of `bytes`. They outlive the process at once, and a power cut after Sync().
  virtual absl::Status Write(uint64_t offset, std::string_view bytes) = 0;
  virtual absl::Status Sync() = 0;
  // Grows the file to `size` and reserves its blocks. New bytes read as zero.
  virtual absl::Status Allocate(uint64_t size) = 0;
  virtual absl::StatusOr<uint64_t> Size() = 0;
  // In Unix time.
  virtual absl::StatusOr<int64_t> ModifiedSeconds() = 0;
};

struct DiskSpace {
  uint64_t device = 0;  // Equal for directories that share their space.
  uint64_t capacity = 0;
  uint64_t available = 0;
};

class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // New files are private to the user. kDirect is a wish: some file systems only buffer.
  virtual absl::StatusOr<std::unique_ptr<File>> Open(const std::string& path, OpenMode, Caching) = 0;
  // Creates and locks a file, until the result is destroyed or the process ends. kUnavailable if
  // it is locked already.
  virtual absl::StatusOr<std::unique_ptr<File>> Lock(const std::string& path) = 0;

  // Creating, renaming and removing survive a power cut only after SyncDirectory().
  virtual absl::Status Rename(const std::string& from, const std::string& to) = 0;
  virtual absl::Status Remove(const std::string& path) = 0;
  virtual absl::Status SyncDirectory(const std::string& path) = 0;

  // Creates a directory and its parents, durably, unless it exists.
  virtual absl::Status MakeDirectory(const std::string& path) = 0;
  // The names in a directory, sorted.
  virtual absl::StatusOr<std::vector<std::string>> List(const std::string& path) = 0;
  virtual absl::StatusOr<DiskSpace> Space(const std::string& path) = 0;
};

FileSystem& SystemFiles();

}  // namespace cairn::io
