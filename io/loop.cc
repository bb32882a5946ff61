#include "io/loop.h"

#include <glog/logging.h>

#include <mutex>

#include "io/backends.h"

namespace cairn::io {

absl::StatusOr<std::unique_ptr<Loop>> MakeLoop(Backend backend) {
  if (backend == Backend::kEpoll) return MakeEpollLoop();
  auto loop = MakeUringLoop();
  if (loop.ok() || backend == Backend::kUring) return loop;
  static std::once_flag told;
  std::call_once(told, [&] { LOG(WARNING) << "Using epoll: " << loop.status().message(); });
  return MakeEpollLoop();
}

}  // namespace cairn::io
