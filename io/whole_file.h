// Small files that are read and replaced whole. Both calls block.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"

namespace cairn::io {

absl::StatusOr<std::optional<std::string>> ReadIfPresent(FileSystem& files, const std::string& path);
// Durably, and so that a crash leaves either the old bytes or the new.
absl::Status ReplaceFile(FileSystem& files, const std::string& path, std::string_view bytes);

}  // namespace cairn::io
