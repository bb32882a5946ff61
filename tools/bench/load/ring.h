// Sends and receives on a fixed set of sockets through io_uring. Only the thread that built it may
// call it.
//
// Invariant: every socket has a multishot receive armed, and nothing here sleeps. A server that had
// to wake its client would pay for that on its own core, and the figures would charge it.
#pragma once

#include <liburing.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace cairn::bench {

class Ring {
 public:
  struct Received {
    uint32_t socket;         // An index into the constructor's list.
    std::string_view bytes;  // Valid until the next Poll.
  };

  // Like every method, throws Failure on an I/O error or a closed connection.
  explicit Ring(const std::vector<int>& sockets);

  // Queues all of `bytes`, which must stay in place until the server has read them.
  void Send(uint32_t socket, std::string_view bytes);

  // The next chunk that has arrived, if any. Queued sends leave in groups, and before it finds nothing.
  std::optional<Received> Poll();

  // Whether Poll has anything to do. Makes no system call.
  bool HasWork() const;

 private:
  struct Queues : io_uring {
    explicit Queues(unsigned sockets);
    ~Queues() { io_uring_queue_exit(this); }
    Queues(const Queues&) = delete;
    Queues& operator=(const Queues&) = delete;
  };

  io_uring_sqe* NextSubmission();
  void ArmReceive(uint32_t socket);
  void Offer(uint16_t buffer);

  const size_t buffer_count_;
  const size_t buffer_bytes_;
  std::vector<char> buffers_;
  std::unique_ptr<io_uring_buf_ring, void (*)(void*)> offered_;
  std::optional<uint16_t> lent_;  // The buffer behind the last Received.
  Queues queues_;                 // Last, so that the kernel lets go before the buffers are freed.
};

}  // namespace cairn::bench
