// The loop on io_uring. Receives are multishot into a ring of shared buffers, each of which goes
// back as soon as its callback returns, so no stream can starve the others of them.
#include <glog/logging.h>
#include <liburing.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <list>
#include <optional>
#include <vector>

#include "io/aligned_buffer.h"
#include "io/backends.h"
#include "io/file_threads.h"
#include "io/mailbox.h"
#include "io/posix_file.h"
#include "io/system_error.h"
#include "io/try.h"

namespace cairn::io {
namespace {

constexpr unsigned kSubmissions = 1024;
constexpr unsigned kCompletions = 8192;
constexpr unsigned kBuffers = 128;
// Not a power of two, so that the buffers' first lines fall in different cache sets.
constexpr size_t kBufferBytes = (32 << 10) + 320;
constexpr uint16_t kBufferGroup = 0;

// In the low bits of an operation's user data; the rest points to its owner.
enum class Kind : uint8_t { kReceive, kSend, kCancel, kAccept, kFile, kWake };
constexpr uint64_t kKindMask = 7;

class UringLoop;

class UringStream final : public Stream {
 public:
  UringStream(UringLoop& loop, Socket socket, StreamHandler& handler)
      : loop_(loop), socket_(std::move(socket)), handler_(handler) {}

  void Send(std::span<const iovec> pieces) override;
  void SetReceiving(bool receiving) override;
  void Close() override;

 private:
  friend class UringLoop;
  struct Message {
    msghdr header{};
    std::vector<iovec> pieces;
  };

  void Arm();
  void Cancel(Kind kind);

  UringLoop& loop_;
  Socket socket_;
  StreamHandler& handler_;
  std::list<UringStream>::iterator place_;
  std::unique_ptr<Message> message_;
  unsigned references_ = 0;  // Operations in flight, and callbacks in progress.
  bool armed_ = false;
  bool receiving_ = true;
  bool ended_ = false;
  bool closed_ = false;
};

class UringLoop final : public Loop {
 public:
  absl::Status Start();
  ~UringLoop() override;

  std::string_view name() const override { return "io_uring"; }
  void Accept(Socket listener, std::function<void(Socket)> on_connection) override {
    Arm(listeners_.emplace_back(Listener{std::move(listener), std::move(on_connection)}));
  }
  Stream& Attach(Socket socket, StreamHandler& handler) override;
  void Read(File& file, uint64_t offset, std::span<char> into, FileCallback done) override {
    Begin({static_cast<PosixFile&>(file), offset, into, std::move(done)});
  }
  void WriteDurably(File& file, uint64_t offset, std::string_view bytes, FileCallback done) override {
    writers_.WriteDurably(file, offset, bytes, std::move(done));
  }
  void Post(Task task) override { mailbox_.Post(std::move(task)); }
  void Wake() override { mailbox_.Wake(); }
  void Submit() override { CheckEntered(io_uring_submit(&ring_)); }
  void Turn(Duration timeout) override;

  template <typename Prepare>
  void Queue(Kind kind, void* owner, const Prepare& prepare) {
    io_uring_sqe* entry = nullptr;
    while ((entry = io_uring_get_sqe(&ring_)) == nullptr) Submit();
    prepare(entry);
    entry->user_data = UserData(kind, owner);
  }
  static uint64_t UserData(Kind kind, void* owner) {
    return reinterpret_cast<uint64_t>(owner) | static_cast<uint64_t>(kind);
  }

 private:
  struct Listener {
    Socket socket;
    std::function<void(Socket)> on_connection;
    std::optional<Duration> rests_until;
  };
  struct Transfer {
    PosixFile& file;
    uint64_t offset;
    std::span<char> bytes;
    FileCallback done;
    size_t moved = 0;
  };

  static void CheckEntered(int result) {
    CHECK(result >= 0 || result == -ETIME || result == -EINTR || result == -EBUSY || result == -EAGAIN)
        << SystemError(-result, "cannot enter", "io_uring");
  }
  void Arm(Listener& listener);
  void ArmWake();
  void Begin(Transfer transfer) {
    ++transfers_;
    Continue(*new Transfer(std::move(transfer)));
  }
  void Continue(Transfer& transfer);
  void GiveBuffer(unsigned id);
  Duration WakeListeners(Duration timeout);

  void Complete(const io_uring_cqe& completion);
  void CompleteReceive(UringStream& stream, const io_uring_cqe& completion);
  void CompleteAccept(Listener& listener, const io_uring_cqe& completion);
  void CompleteTransfer(Transfer& transfer, int result);
  void Unreference(UringStream& stream);

  io_uring ring_{};
  bool started_ = false;
  bool stopping_ = false;
  AlignedBuffer buffer_ring_{kBuffers * sizeof(io_uring_buf) + kDirectAlignment};
  AlignedBuffer buffers_{kBuffers * kBufferBytes};
  uint16_t buffer_tail_ = 0;
  Mailbox mailbox_;
  uint64_t wake_count_ = 0;
  std::list<Listener> listeners_;
  bool listeners_rest_ = false;
  std::list<UringStream> streams_;
  size_t transfers_ = 0;
  FileThreads writers_{*this, kWriteThreads};
};

void UringStream::Arm() {
  armed_ = true;
  ++references_;
  loop_.Queue(Kind::kReceive, this, [&](io_uring_sqe* entry) {
    io_uring_prep_recv_multishot(entry, socket_.descriptor(), nullptr, 0, 0);
    entry->flags |= IOSQE_BUFFER_SELECT;
    entry->buf_group = kBufferGroup;
  });
}

void UringStream::Send(std::span<const iovec> pieces) {
  ++references_;
  loop_.Queue(Kind::kSend, this, [&](io_uring_sqe* entry) {
    if (pieces.size() == 1) {
      return io_uring_prep_send(entry, socket_.descriptor(), pieces[0].iov_base,
                                std::min<size_t>(pieces[0].iov_len, 1 << 30), MSG_NOSIGNAL);
    }
    if (!message_) message_ = std::make_unique<Message>();
    message_->pieces.assign(pieces.begin(), pieces.end());
    message_->header = {.msg_iov = message_->pieces.data(), .msg_iovlen = pieces.size()};
    io_uring_prep_sendmsg(entry, socket_.descriptor(), &message_->header, MSG_NOSIGNAL);
  });
}

void UringStream::SetReceiving(bool receiving) {
  if (std::exchange(receiving_, receiving) == receiving || ended_ || closed_) return;
  if (receiving && !armed_) Arm();
  if (!receiving && armed_) Cancel(Kind::kReceive);
}

// Not by descriptor, for which the kernel would search every connection's operations.
void UringStream::Close() {
  if (std::exchange(closed_, true)) return;
  Cancel(Kind::kReceive);
  Cancel(Kind::kSend);
}

void UringStream::Cancel(Kind kind) {
  ++references_;
  loop_.Queue(Kind::kCancel, this, [&](io_uring_sqe* entry) {
    io_uring_prep_cancel64(entry, UringLoop::UserData(kind, this), 0);
  });
}

absl::Status UringLoop::Start() {
  io_uring_params parameters{.cq_entries = kCompletions,
                             .flags = IORING_SETUP_CQSIZE | IORING_SETUP_SUBMIT_ALL |
                                      IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN};
  if (const int result = io_uring_queue_init_params(kSubmissions, &ring_, &parameters); result < 0) {
    return SystemError(-result, "cannot set up", "io_uring");
  }
  started_ = true;
  std::memset(buffer_ring_.data(), 0, buffer_ring_.size());
  io_uring_buf_reg buffers{.ring_addr = reinterpret_cast<uint64_t>(buffer_ring_.data()),
                           .ring_entries = kBuffers,
                           .bgid = kBufferGroup};
  if (const int result = io_uring_register_buf_ring(&ring_, &buffers, 0); result < 0) {
    return SystemError(-result, "cannot give buffers to", "io_uring");
  }
  // Small requests touch only the start of each buffer, so the rest need not be resident.
  madvise(buffers_.data(), buffers_.size(), MADV_NOHUGEPAGE);
  for (unsigned id = 0; id < kBuffers; ++id) GiveBuffer(id);
  io_uring_register_ring_fd(&ring_);
  ArmWake();
  return absl::OkStatus();
}

UringLoop::~UringLoop() {
  if (!started_) return;
  // The kernel tears a ring down in the background, so it is told first to let go of every socket
  // and buffer.
  stopping_ = true;
  bool cancelled = false;
  Queue(Kind::kCancel, nullptr,
        [](io_uring_sqe* entry) { io_uring_prep_cancel64(entry, 0, IORING_ASYNC_CANCEL_ANY); });
  while (transfers_ > 0 || !cancelled) {
    CheckEntered(io_uring_submit_and_wait(&ring_, 1));
    for (io_uring_cqe* completion = nullptr; io_uring_peek_cqe(&ring_, &completion) == 0;) {
      const auto kind = static_cast<Kind>(completion->user_data & kKindMask);
      cancelled |= completion->user_data == UserData(Kind::kCancel, nullptr);
      if (kind == Kind::kFile || kind == Kind::kAccept) Complete(*completion);
      io_uring_cqe_seen(&ring_, completion);
    }
  }
  io_uring_get_events(&ring_);
  io_uring_queue_exit(&ring_);
}

Stream& UringLoop::Attach(Socket socket, StreamHandler& handler) {
  UringStream& stream = streams_.emplace_back(*this, std::move(socket), handler);
  stream.place_ = std::prev(streams_.end());
  stream.Arm();
  return stream;
}

void UringLoop::Arm(Listener& listener) {
  Queue(Kind::kAccept, &listener, [&](io_uring_sqe* entry) {
    io_uring_prep_multishot_accept(entry, listener.socket.descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
  });
}

void UringLoop::ArmWake() {
  Queue(Kind::kWake, nullptr, [&](io_uring_sqe* entry) {
    io_uring_prep_read(entry, mailbox_.descriptor(), &wake_count_, sizeof wake_count_, 0);
  });
}

void UringLoop::Continue(Transfer& transfer) {
  Queue(Kind::kFile, &transfer, [&](io_uring_sqe* entry) {
    const std::span<char> rest = transfer.bytes.subspan(transfer.moved);
    io_uring_prep_read(entry, transfer.file.descriptor(), rest.data(), std::min<size_t>(rest.size(), 1 << 30),
                       transfer.offset + transfer.moved);
  });
}

// The ring's tail lies over the first slot's reserved field. Its struct has a flexible array that
// C++ lays out differently from C, so the slots are addressed directly.
void UringLoop::GiveBuffer(unsigned id) {
  auto* const slots = reinterpret_cast<io_uring_buf*>(buffer_ring_.data());
  io_uring_buf& slot = slots[buffer_tail_++ % kBuffers];
  slot.addr = reinterpret_cast<uint64_t>(buffers_.data() + id * kBufferBytes);
  slot.len = kBufferBytes;
  slot.bid = id;
  __atomic_store_n(&slots[0].resv, buffer_tail_, __ATOMIC_RELEASE);
}

Duration UringLoop::WakeListeners(Duration timeout) {
  listeners_rest_ = false;
  for (Listener& listener : listeners_) {
    if (listener.rests_until && *listener.rests_until <= SystemClock().Steady()) {
      listener.rests_until.reset();
      Arm(listener);
    }
    listeners_rest_ |= listener.rests_until.has_value();
  }
  return std::min<Duration>(timeout, kAcceptRest);
}

void UringLoop::Turn(Duration timeout) {
  if (listeners_rest_) [[unlikely]]
    timeout = WakeListeners(timeout);
  timeout = mailbox_.BeforeSleep(timeout);
  if (timeout == Duration::zero()) {
    CheckEntered(io_uring_submit_and_get_events(&ring_));
  } else {
    __kernel_timespec limit{.tv_sec = timeout.count() / std::nano::den,
                            .tv_nsec = timeout.count() % std::nano::den};
    io_uring_cqe* first = nullptr;
    CheckEntered(io_uring_submit_and_wait_timeout(&ring_, &first, 1, &limit, nullptr));
  }
  mailbox_.AfterSleep();

  // Each is taken off the ring before its callback, which may turn the loop itself.
  for (unsigned left = io_uring_cq_ready(&ring_); left > 0 && io_uring_cq_ready(&ring_) > 0; --left) {
    const io_uring_cqe& next = ring_.cq.cqes[*ring_.cq.khead & ring_.cq.ring_mask];
    const io_uring_cqe completion{next.user_data, next.res, next.flags};
    io_uring_cq_advance(&ring_, 1);
    Complete(completion);
  }
  mailbox_.RunTasks();
}

void UringLoop::Complete(const io_uring_cqe& completion) {
  void* const owner = reinterpret_cast<void*>(completion.user_data & ~kKindMask);
  auto* const stream = static_cast<UringStream*>(owner);
  switch (static_cast<Kind>(completion.user_data & kKindMask)) {
    case Kind::kReceive: return CompleteReceive(*stream, completion);
    case Kind::kSend:
      if (!stream->closed_) stream->handler_.OnSent(std::max(completion.res, 0));
      return Unreference(*stream);
    case Kind::kCancel: return Unreference(*stream);
    case Kind::kAccept: return CompleteAccept(*static_cast<Listener*>(owner), completion);
    case Kind::kFile: return CompleteTransfer(*static_cast<Transfer*>(owner), completion.res);
    case Kind::kWake: return ArmWake();
  }
}

void UringLoop::CompleteReceive(UringStream& stream, const io_uring_cqe& completion) {
  const bool more = (completion.flags & IORING_CQE_F_MORE) != 0;
  more ? void(++stream.references_) : void(stream.armed_ = false);
  if ((completion.flags & IORING_CQE_F_BUFFER) != 0) {
    const unsigned id = completion.flags >> IORING_CQE_BUFFER_SHIFT;
    if (completion.res > 0 && !stream.closed_) {
      stream.handler_.OnReceive({buffers_.data() + id * kBufferBytes, static_cast<size_t>(completion.res)});
    }
    GiveBuffer(id);
  }
  if (!more && !stream.closed_ && !stream.ended_) {
    if (completion.res <= 0 && completion.res != -ENOBUFS && completion.res != -ECANCELED) {
      stream.ended_ = true;
      stream.handler_.OnEnd();
    } else if (stream.receiving_ && !stream.armed_) {
      stream.Arm();
    }
  }
  Unreference(stream);
}

void UringLoop::CompleteAccept(Listener& listener, const io_uring_cqe& completion) {
  Socket accepted(std::max(completion.res, -1));
  if (stopping_) return;
  if (completion.res >= 0) listener.on_connection(std::move(accepted));
  if ((completion.flags & IORING_CQE_F_MORE) != 0) return;
  if (completion.res >= 0 || completion.res == -ECONNABORTED) return Arm(listener);
  listener.rests_until = SystemClock().Steady() + kAcceptRest;
  listeners_rest_ = true;
}

void UringLoop::CompleteTransfer(Transfer& transfer, int result) {
  transfer.moved += std::max(result, 0);
  const bool interrupted = result == -EINTR || result == -EAGAIN;
  if (!stopping_ && (interrupted || (result > 0 && transfer.moved < transfer.bytes.size())))
    return Continue(transfer);
  const std::unique_ptr<Transfer> finished(&transfer);
  --transfers_;
  if (stopping_) return;
  if (result >= 0) return transfer.done(transfer.moved);
  transfer.done(SystemError(-result, "cannot read", transfer.file.path()));
}

void UringLoop::Unreference(UringStream& stream) {
  if (--stream.references_ > 0 || !stream.closed_) return;
  StreamHandler& handler = stream.handler_;
  streams_.erase(stream.place_);
  handler.OnClosed();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Loop>> MakeUringLoop() {
  auto loop = std::make_unique<UringLoop>();
  TRY(loop->Start());
  return loop;
}

}  // namespace cairn::io
