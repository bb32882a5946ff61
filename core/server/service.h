// What an init system or an operator's script expects of a server's process: running in the background,
// a pid file, a log and word of being ready. There is one, and only the main thread calls it.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "core/server/config.h"

namespace cairn {

class Service {
 public:
  // Before any other thread exists. Under `daemonize` only the child returns. The parent waits for
  // Detach() or for the child's end, so that a start that fails says why and has a bad exit status.
  absl::Status Start(const Config& config);
  // Once the ports and the data directories are this process's.
  void Detach(const Config& config);
  // A state in systemd's words, such as "READY=1".
  void Notify(std::string_view state) const;
  void Finish(const absl::Status& outcome) const;

 private:
  int parent_ = -1;  // A pipe to it, while it waits.
  bool logs_elsewhere_ = false;
  std::string notify_socket_;
  std::string pid_file_;
};

// Any thread may call it.
void SetLogLevel(LogLevel level);

}  // namespace cairn
