// Takes a backup or an export from a live server. One thread calls these, and they block.
//
// A file gets its name only once it is whole and durable.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/backup/backup_file.h"
#include "core/migration/peer.h"

namespace cairn {

// Told how much of some long work is done.
using Progress = std::function<void(unsigned percent)>;

// It is incremental if the server's log leads on from the directory's last file, unless `whole`.
// Nothing if nothing has changed since.
absl::StatusOr<std::optional<BackupFile>> TakeBackup(Peer server, io::FileSystem& files,
                                                     const std::string& directory, bool whole,
                                                     const Progress& progress);

// Returns what the namespace has that the file could not hold.
absl::StatusOr<std::vector<std::string>> TakeExport(Peer server, io::FileSystem& files,
                                                    std::string_view space, const std::string& path,
                                                    const Progress& progress);

}  // namespace cairn
