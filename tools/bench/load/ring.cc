#include "tools/bench/load/ring.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "tools/bench/load/failure.h"

namespace cairn::bench {
namespace {

constexpr size_t kFewestBuffers = 128;
constexpr size_t kMostBuffers = 1 << 15;
constexpr size_t kAllBuffersBytes = 8 << 20;
// So that the starts of the buffers fall in different cache sets.
constexpr size_t kStagger = 1344;
constexpr uint16_t kBufferGroup = 0;
// Enough to share a system call's cost, and few enough that the server never runs dry meanwhile.
constexpr unsigned kSendsPerCall = 8;

void Check(int result, const char* action) {
  if (result < 0 && result != -EINTR) throw Failure(fmt::format("{}: {}", action, std::strerror(-result)));
}

// A receive that finds no buffer has to be armed again, so there is one for each socket.
size_t BuffersFor(size_t sockets) { return std::clamp(std::bit_ceil(sockets), kFewestBuffers, kMostBuffers); }

io_uring_buf_ring* AllocateBufferRing(size_t buffers) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t bytes = std::max(page, buffers * sizeof(io_uring_buf));
  void* const memory = std::aligned_alloc(page, bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<io_uring_buf_ring*>(std::memset(memory, 0, bytes));
}

}  // namespace

Ring::Queues::Queues(unsigned sockets) : io_uring{} {
  io_uring_params params = {};
  params.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG |
                 IORING_SETUP_CQSIZE | IORING_SETUP_CLAMP;
  params.cq_entries = BuffersFor(sockets) + size_t{2} * sockets;
  Check(io_uring_queue_init_params(kSendsPerCall, this, &params), "io_uring of Linux 6.1 or later is needed");
}

Ring::Ring(const std::vector<int>& sockets)
    : buffer_count_(BuffersFor(sockets.size())),
      buffer_bytes_(kAllBuffersBytes / buffer_count_ + kStagger),
      buffers_(buffer_count_ * buffer_bytes_),
      offered_(AllocateBufferRing(buffer_count_), std::free),
      queues_(sockets.size()) {
  Check(io_uring_register_files(&queues_, sockets.data(), sockets.size()), "cannot register the sockets");
  io_uring_buf_reg registration = {};
  registration.ring_addr = reinterpret_cast<uintptr_t>(offered_.get());
  registration.ring_entries = buffer_count_;
  registration.bgid = kBufferGroup;
  Check(io_uring_register_buf_ring(&queues_, &registration, 0), "cannot register the receive buffers");
  for (unsigned buffer = 0; buffer < buffer_count_; ++buffer) Offer(buffer);
  for (size_t socket = 0; socket < sockets.size(); ++socket) ArmReceive(socket);
}

void Ring::Send(uint32_t socket, std::string_view bytes) {
  io_uring_sqe* const send = NextSubmission();
  io_uring_prep_send(send, socket, bytes.data(), bytes.size(), MSG_WAITALL | MSG_NOSIGNAL);
  io_uring_sqe_set_flags(send, IOSQE_FIXED_FILE | IOSQE_CQE_SKIP_SUCCESS);
  io_uring_sqe_set_data64(send, socket);
}

std::optional<Ring::Received> Ring::Poll() {
  if (lent_) Offer(*lent_);
  lent_.reset();

  if (io_uring_cq_ready(&queues_) == 0 && io_uring_sq_ready(&queues_) != 0) {
    Check(io_uring_submit_and_get_events(&queues_), "cannot submit");
  }
  io_uring_cqe* completion = nullptr;
  if (io_uring_peek_cqe(&queues_, &completion) != 0) return std::nullopt;
  const auto socket = static_cast<uint32_t>(completion->user_data);
  const int result = completion->res;
  const unsigned flags = completion->flags;
  io_uring_cqe_seen(&queues_, completion);

  if (result == -ENOBUFS) {
    ArmReceive(socket);
    return std::nullopt;
  }
  Check(result, "a connection failed");
  // What remains without data is the end of a stream, or a send that was cut short.
  if (result <= 0 || (flags & IORING_CQE_F_BUFFER) == 0) throw Failure("the server closed a connection");
  if ((flags & IORING_CQE_F_MORE) == 0) ArmReceive(socket);
  lent_ = flags >> IORING_CQE_BUFFER_SHIFT;
  return Received{socket, {&buffers_[*lent_ * buffer_bytes_], static_cast<size_t>(result)}};
}

bool Ring::HasWork() const {
  return io_uring_cq_ready(&queues_) != 0 || io_uring_sq_ready(&queues_) != 0 ||
         (IO_URING_READ_ONCE(*queues_.sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)) != 0;
}

io_uring_sqe* Ring::NextSubmission() {
  while (io_uring_sq_space_left(&queues_) == 0) Check(io_uring_submit(&queues_), "cannot submit");
  return io_uring_get_sqe(&queues_);
}

void Ring::ArmReceive(uint32_t socket) {
  io_uring_sqe* const receive = NextSubmission();
  io_uring_prep_recv_multishot(receive, socket, nullptr, 0, 0);
  io_uring_sqe_set_flags(receive, IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT);
  io_uring_sqe_set_data64(receive, socket);
  receive->buf_group = kBufferGroup;
}

void Ring::Offer(uint16_t buffer) {
  io_uring_buf_ring_add(offered_.get(), &buffers_[buffer * buffer_bytes_], buffer_bytes_, buffer,
                        io_uring_buf_ring_mask(buffer_count_), 0);
  io_uring_buf_ring_advance(offered_.get(), 1);
}

}  // namespace cairn::bench
