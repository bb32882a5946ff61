#include "io/file_threads.h"

#include "io/posix_file.h"
#include "io/try.h"

namespace cairn::io {

void FileThreads::Read(File& file, uint64_t offset, std::span<char> into, Loop::FileCallback done) {
  Run([&file, offset, into] { return file.Read(offset, into); }, std::move(done));
}

void FileThreads::WriteDurably(File& file, uint64_t offset, std::string_view bytes, Loop::FileCallback done) {
  const auto write = [&file, offset, bytes]() -> absl::StatusOr<size_t> {
    TRY(static_cast<PosixFile&>(file).WriteWith(RWF_DSYNC, offset, bytes));
    return bytes.size();
  };
  Run(write, std::move(done));
}

void FileThreads::Run(std::function<absl::StatusOr<size_t>()> work, Loop::FileCallback done) {
  std::unique_ptr<Executor>& thread = threads_[next_++ % threads_.size()];
  if (!thread) thread = StartThreadExecutor("cairn-files");
  thread->Post([&loop = loop_, work = std::move(work), done = std::move(done)]() mutable {
    loop.Post([done = std::move(done), result = work()] { done(result); });
  });
}

}  // namespace cairn::io
