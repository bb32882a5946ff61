// One thread's event loop. Nothing above it can tell the back ends apart.
//
// Only the thread that created a loop may call it, apart from Post() and Wake(). Callbacks run
// inside Turn() and never inside the call that started the operation. Operations start at the next
// Turn() or Submit(), so that a whole turn's sends and reads cost one system call. What goes to a helper
// thread, as every durable write does, starts at once.
#pragma once

#include <sys/uio.h>

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "io/clock.h"
#include "io/executor.h"
#include "io/file.h"
#include "io/socket.h"

namespace cairn::io {

class StreamHandler {
 public:
  // `bytes` are valid during the call only.
  virtual void OnReceive(std::string_view bytes) = 0;
  // The peer will send no more, or the connection broke. Called at most once.
  virtual void OnEnd() = 0;
  // The Send() in flight wrote that many bytes, which may be fewer than asked. 0 if it broke.
  virtual void OnSent(size_t bytes) = 0;
  // Follows Close(), once the kernel has let go of every buffer. The stream is gone.
  virtual void OnClosed() = 0;

 protected:
  ~StreamHandler() = default;
};

// A connected socket. The loop owns it until OnClosed().
class Stream {
 public:
  static constexpr size_t kMaxPieces = 64;

  // One send is in flight at a time. The bytes, though not the list, must last until OnSent().
  virtual void Send(std::span<const iovec> pieces) = 0;
  // Streams start out receiving. A few bytes may still arrive after a pause.
  virtual void SetReceiving(bool receiving) = 0;
  // Abandons the send in flight. OnClosed() is the only callback that follows.
  virtual void Close() = 0;

 protected:
  ~Stream() = default;
};

class Loop {
 public:
  // The number of bytes transferred. Only a read that meets the end of the file is short.
  using FileCallback = std::function<void(absl::StatusOr<size_t>)>;

  // Waits for file operations in flight, without calling back, and closes every stream.
  virtual ~Loop() = default;

  virtual std::string_view name() const = 0;

  // Accepts connections for as long as the loop lives. Running out of descriptors only delays it.
  virtual void Accept(Socket listener, std::function<void(Socket)> on_connection) = 0;
  virtual Stream& Attach(Socket socket, StreamHandler& handler) = 0;

  // The file and the bytes must last until the callback.
  virtual void Read(File& file, uint64_t offset, std::span<char> into, FileCallback done) = 0;
  // Calls back once the bytes would survive a power cut.
  virtual void WriteDurably(File& file, uint64_t offset, std::string_view bytes, FileCallback done) = 0;

  // Runs `task` inside a later Turn(), in the order posted. Any thread may call it.
  virtual void Post(Task task) = 0;
  // Makes the current or next Turn() return without waiting. Any thread may call it. It costs a
  // system call only if the loop is asleep.
  virtual void Wake() = 0;

  // Starts what is queued now, without running callbacks.
  virtual void Submit() = 0;
  // Starts what is queued, waits up to `timeout` for something to happen, and runs the callbacks
  // of what has. A callback may call Turn(0) itself, to keep other streams and files moving while it
  // does long work.
  virtual void Turn(Duration timeout) = 0;
};

enum class Backend : uint8_t { kAuto, kUring, kEpoll };

// kAuto takes io_uring unless the kernel refuses it, and then logs the reason once.
absl::StatusOr<std::unique_ptr<Loop>> MakeLoop(Backend backend);

}  // namespace cairn::io
