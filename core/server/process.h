// Runs a server as this process: on real threads, sockets, files and signals.
#pragma once

#include <functional>

#include "absl/status/status.h"
#include "core/server/config.h"
#include "core/server/server.h"

namespace cairn {

// Serves until SIGTERM, SIGINT or SHUTDOWN. `add_features` runs before any worker exists.
absl::Status RunServer(Config config, const std::function<void(Server&)>& add_features);

}  // namespace cairn
