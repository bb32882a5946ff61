// The loop on epoll, for kernels and sandboxes that refuse io_uring. Files are read and written on
// helper threads, which start when they are first needed.
#include <fcntl.h>
#include <glog/logging.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <deque>
#include <list>
#include <vector>

#include "io/aligned_buffer.h"
#include "io/backends.h"
#include "io/file_threads.h"
#include "io/mailbox.h"
#include "io/system_error.h"

namespace cairn::io {
namespace {

constexpr size_t kEventsPerTurn = 256;
constexpr size_t kReceiveBytes = 64 << 10;
constexpr size_t kAcceptsPerTurn = 64;
constexpr size_t kReadThreads = 16;

// A descriptor that epoll may be watching.
class Source {
 public:
  Source(int poller, int descriptor) : poller_(poller), descriptor_(descriptor) {}
  virtual ~Source() = default;

  virtual void OnReady(uint32_t events) = 0;

  // With no events it leaves the set, where a hang-up would be reported for ever.
  void Watch(uint32_t events) {
    if (events == events_) return;
    epoll_event event{.events = events, .data = {.ptr = this}};
    const int change = events == 0 ? EPOLL_CTL_DEL : events_ == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    PCHECK(epoll_ctl(poller_, change, descriptor_, &event) == 0) << "epoll_ctl";
    events_ = events;
  }

 protected:
  const int poller_;
  const int descriptor_;
  uint32_t events_ = 0;
};

class EpollStream;

// What the streams leave for the loop to do.
struct Agenda {
  std::vector<EpollStream*> to_send;
  std::deque<EpollStream*> sent;
  std::vector<EpollStream*> closed;
  std::vector<AlignedBuffer> buffers;  // One for each receive in progress.
};

class EpollStream final : public Stream, public Source {
 public:
  EpollStream(int poller, Socket socket, StreamHandler& handler, Agenda& agenda)
      : Source(poller, socket.descriptor()), socket_(std::move(socket)), handler_(handler), agenda_(agenda) {
    Rewatch();
  }

  void Send(std::span<const iovec> pieces) override {
    pieces_.assign(pieces.begin(), pieces.end());
    agenda_.to_send.push_back(this);
  }
  void SetReceiving(bool receiving) override {
    receiving_ = receiving;
    Rewatch();
  }
  void Close() override {
    if (std::exchange(closed_, true)) return;
    Rewatch();
    agenda_.closed.push_back(this);
  }

  void OnReady(uint32_t events) override {
    if ((events_ & EPOLLOUT) != 0 && events != EPOLLIN) TrySend();
    if ((events_ & EPOLLIN) != 0 && events != EPOLLOUT) Receive();
  }

  void TrySend() {
    if (closed_) return;
    const msghdr message{.msg_iov = pieces_.data(), .msg_iovlen = pieces_.size()};
    const ssize_t result = TEMP_FAILURE_RETRY(sendmsg(descriptor_, &message, MSG_NOSIGNAL | MSG_DONTWAIT));
    send_blocked_ = result < 0 && errno == EAGAIN;
    Rewatch();
    if (send_blocked_) return;
    sent_bytes_ = std::max<ssize_t>(result, 0);
    agenda_.sent.push_back(this);
  }
  void ReportSent() {
    if (!closed_) handler_.OnSent(sent_bytes_);
  }

  StreamHandler& handler() const { return handler_; }
  std::list<EpollStream>::iterator place;

 private:
  void Rewatch() {
    Watch(closed_ ? 0 : (receiving_ && !ended_ ? EPOLLIN : 0U) | (send_blocked_ ? EPOLLOUT : 0U));
  }

  void Receive() {
    if (agenda_.buffers.empty()) agenda_.buffers.emplace_back(kReceiveBytes);
    AlignedBuffer buffer = std::move(agenda_.buffers.back());
    agenda_.buffers.pop_back();
    const ssize_t result = TEMP_FAILURE_RETRY(recv(descriptor_, buffer.data(), buffer.size(), MSG_DONTWAIT));
    if (result > 0) {
      handler_.OnReceive({buffer.data(), static_cast<size_t>(result)});
    } else if (result == 0 || errno != EAGAIN) {
      ended_ = true;
      Rewatch();
      handler_.OnEnd();
    }
    agenda_.buffers.push_back(std::move(buffer));
  }

  Socket socket_;
  StreamHandler& handler_;
  Agenda& agenda_;
  std::vector<iovec> pieces_;
  size_t sent_bytes_ = 0;
  bool receiving_ = true;
  bool send_blocked_ = false;
  bool ended_ = false;
  bool closed_ = false;
};

class Listener final : public Source {
 public:
  Listener(int poller, Socket socket, std::function<void(Socket)> on_connection)
      : Source(poller, socket.descriptor()),
        socket_(std::move(socket)),
        on_connection_(std::move(on_connection)) {}

  void OnReady(uint32_t) override {
    for (size_t left = kAcceptsPerTurn; left > 0; --left) {
      const int accepted = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC);
      if (accepted >= 0) {
        on_connection_(Socket(accepted));
      } else if (errno != ECONNABORTED && errno != EINTR) {
        if (errno == EAGAIN) return;
        rests_until_ = SystemClock().Steady() + kAcceptRest;
        return Watch(0);
      }
    }
  }

  // Returns whether it still rests.
  bool WakeIfRested() {
    if (events_ == 0 && rests_until_ <= SystemClock().Steady()) Watch(EPOLLIN);
    return events_ == 0;
  }

 private:
  Socket socket_;
  std::function<void(Socket)> on_connection_;
  Duration rests_until_{};
};

class WakeSource final : public Source {
 public:
  using Source::Source;
  void OnReady(uint32_t) override {
    eventfd_t count = 0;
    eventfd_read(descriptor_, &count);
  }
};

class EpollLoop final : public Loop {
 public:
  explicit EpollLoop(int poller) : poller_(poller), wake_(poller, mailbox_.descriptor()) {
    fcntl(mailbox_.descriptor(), F_SETFL, O_NONBLOCK);
    wake_.Watch(EPOLLIN);
  }

  std::string_view name() const override { return "epoll"; }

  void Accept(Socket listener, std::function<void(Socket)> on_connection) override {
    listeners_.emplace_back(poller_.descriptor(), std::move(listener), std::move(on_connection));
  }

  Stream& Attach(Socket socket, StreamHandler& handler) override {
    EpollStream& stream = streams_.emplace_back(poller_.descriptor(), std::move(socket), handler, agenda_);
    stream.place = std::prev(streams_.end());
    return stream;
  }

  void Read(File& file, uint64_t offset, std::span<char> into, FileCallback done) override {
    readers_.Read(file, offset, into, std::move(done));
  }
  void WriteDurably(File& file, uint64_t offset, std::string_view bytes, FileCallback done) override {
    writers_.WriteDurably(file, offset, bytes, std::move(done));
  }

  void Post(Task task) override { mailbox_.Post(std::move(task)); }
  void Wake() override { mailbox_.Wake(); }

  void Submit() override {
    for (EpollStream* stream : agenda_.to_send) stream->TrySend();
    agenda_.to_send.clear();
  }

  void Turn(Duration timeout) override {
    ++depth_;
    Submit();
    for (Listener& listener : listeners_) {
      if (listener.WakeIfRested()) timeout = std::min<Duration>(timeout, kAcceptRest);
    }
    timeout =
        mailbox_.BeforeSleep(agenda_.sent.empty() && agenda_.closed.empty() ? timeout : Duration::zero());
    std::array<epoll_event, kEventsPerTurn> events;
    const int count =
        epoll_wait(poller_.descriptor(), events.data(), events.size(),
                   static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(timeout).count()));
    PCHECK(count >= 0 || errno == EINTR) << "epoll_wait";
    mailbox_.AfterSleep();

    ReportSends();
    for (int i = 0; i < count; ++i) static_cast<Source*>(events[i].data.ptr)->OnReady(events[i].events);
    mailbox_.RunTasks();
    // An outer turn may still have events for a stream that an inner one closed.
    if (--depth_ == 0) ReleaseClosed();
  }

 private:
  void ReportSends() {
    while (!agenda_.sent.empty()) {
      EpollStream* const stream = agenda_.sent.front();
      agenda_.sent.pop_front();
      stream->ReportSent();
    }
  }

  void ReleaseClosed() {
    for (EpollStream* stream : std::exchange(agenda_.closed, {})) {
      std::erase(agenda_.to_send, stream);
      std::erase(agenda_.sent, stream);
      StreamHandler& handler = stream->handler();
      streams_.erase(stream->place);
      handler.OnClosed();
    }
  }

  Socket poller_;  // No socket, but it closes the same way.
  Mailbox mailbox_;
  WakeSource wake_;
  Agenda agenda_;
  std::list<Listener> listeners_;
  std::list<EpollStream> streams_;
  unsigned depth_ = 0;
  FileThreads readers_{*this, kReadThreads};
  FileThreads writers_{*this, kWriteThreads};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Loop>> MakeEpollLoop() {
  const int poller = epoll_create1(EPOLL_CLOEXEC);
  if (poller < 0) return SystemError(errno, "cannot set up", "epoll");
  return std::make_unique<EpollLoop>(poller);
}

}  // namespace cairn::io
