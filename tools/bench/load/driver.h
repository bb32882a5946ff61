// Keeps every connection busy with one batch at a time. Only the thread that built it may call it.
//
// Invariant: between runs nothing is in flight, so a run counts exactly the requests that it sent.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "io/tls.h"
#include "tools/bench/load/ring.h"
#include "tools/bench/load/session.h"
#include "tools/bench/load/workload.h"

namespace cairn::bench {

// A run stops sending at whichever comes first.
struct Limit {
  uint64_t requests = std::numeric_limits<uint64_t>::max();
  Clock::duration time = Clock::duration::max();
};

struct DriverOptions {
  uint64_t pipeline = 1;
  bool allow_errors = false;
  Clock::duration timeout{};  // The longest silence from all connections.
  // The last `probes` sockets count apart. They send `probe` unpipelined for as long as the others run, or
  // with none only listen.
  size_t probes = 0;
  Workload* probe = nullptr;
  // None, or an established session for each socket.
  std::vector<io::TlsSession*> tls;
};

struct Results {
  Tally load;
  Tally probe;
};

class Driver {
 public:
  Driver(const std::vector<int>& sockets, const DriverOptions& options)
      : options_(options), sessions_(sockets.size()), ring_(sockets) {}

  // Adds to `results`. Throws Failure on an error reply that is not allowed, or a time-out.
  void Run(Workload& workload, Limit limit, Results& results);

 private:
  bool IsProbe(uint32_t socket) const { return socket + options_.probes >= sessions_.size(); }

  // Spins, and returns for how long.
  Clock::duration AwaitWork(Clock::time_point deadline) const;

  // False when the connection has nothing left to send.
  bool SendBatch(uint32_t socket, Workload& workload, Clock::time_point now);

  // Without TLS both return what they are given. The first lasts until its replies, the second until the
  // next.
  std::string_view Encrypted(uint32_t socket, std::string_view batch);
  std::string_view Decrypted(const Ring::Received& received);

  DriverOptions options_;
  std::vector<Session> sessions_;
  io::ByteBuffer decrypted_;
  Ring ring_;
  uint64_t requests_left_ = 0;
};

}  // namespace cairn::bench
