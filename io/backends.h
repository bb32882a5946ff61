// The two real loops. MakeLoop() chooses between them.
#pragma once

#include <memory>

#include "io/loop.h"

namespace cairn::io {

// How long a listener rests after running out of descriptors or memory.
inline constexpr std::chrono::milliseconds kAcceptRest(100);

inline constexpr size_t kWriteThreads = 2;

// Needs Linux 6.1.
absl::StatusOr<std::unique_ptr<Loop>> MakeUringLoop();
absl::StatusOr<std::unique_ptr<Loop>> MakeEpollLoop();

}  // namespace cairn::io
