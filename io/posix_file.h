// The files of SystemFiles(). Only the I/O back ends look inside one.
#pragma once

#include <string>

#include "io/file.h"

namespace cairn::io {

class PosixFile final : public File {
 public:
  PosixFile(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  PosixFile(const PosixFile&) = delete;
  ~PosixFile() override;

  absl::StatusOr<size_t> Read(uint64_t offset, std::span<char> into) override;
  absl::Status Write(uint64_t offset, std::string_view bytes) override { return WriteWith(0, offset, bytes); }
  absl::Status Sync() override;
  absl::Status Allocate(uint64_t size) override;
  absl::StatusOr<uint64_t> Size() override;
  absl::StatusOr<int64_t> ModifiedSeconds() override;

  // `flags` are those of pwritev2().
  absl::Status WriteWith(int flags, uint64_t offset, std::string_view bytes);

  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }

 private:
  const int descriptor_;
  const std::string path_;
};

}  // namespace cairn::io
