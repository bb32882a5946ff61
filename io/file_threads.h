// File operations on helper threads, which start when first needed. One loop owns them, and their
// callbacks run on it. Destruction waits for what is in flight.
#pragma once

#include <memory>
#include <vector>

#include "io/loop.h"

namespace cairn::io {

class FileThreads {
 public:
  FileThreads(Loop& loop, size_t threads) : loop_(loop), threads_(threads) {}

  void Read(File& file, uint64_t offset, std::span<char> into, Loop::FileCallback done);
  // Both back ends write so. Through io_uring, a synced write needs a kernel worker on the core that
  // takes the disk's interrupts, and waits milliseconds for it whenever that core is busy.
  void WriteDurably(File& file, uint64_t offset, std::string_view bytes, Loop::FileCallback done);

 private:
  void Run(std::function<absl::StatusOr<size_t>()> work, Loop::FileCallback done);

  Loop& loop_;
  std::vector<std::unique_ptr<Executor>> threads_;
  size_t next_ = 0;
};

}  // namespace cairn::io
