// Small files that are read and replaced whole. The calls block.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"

namespace cairn::io {

absl::StatusOr<std::optional<std::string>> ReadIfPresent(FileSystem& files, const std::string& path);
// Durably, and so that a crash leaves either the old bytes or the new.
absl::Status ReplaceFile(FileSystem& files, const std::string& path, std::string_view bytes);

// A new file that goes when it is closed. It has that name only for a moment.
absl::StatusOr<std::unique_ptr<File>> OpenUnnamed(FileSystem& files, const std::string& path);

}  // namespace cairn::io
