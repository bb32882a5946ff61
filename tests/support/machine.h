// The real server on a simulated disk, clock and network. One thread runs all of it, and the same
// seed gives the same run.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "io/sim/clock.h"
#include "io/sim/disk.h"
#include "io/sim/loop.h"
#include "io/sim/scheduler.h"
#include "tests/support/response.h"

namespace cairn {
class Server;
}

namespace cairn::test {

class Machine;

// Gets the reply when that has arrived.
class PendingReply {
 public:
  bool ready() const { return response_->type != 0; }
  const Response& get() const { return *response_; }

 private:
  friend class TestClient;
  std::shared_ptr<Response> response_ = std::make_shared<Response>();
};

// One connection. It ends with the server's process.
class TestClient {
 public:
  // Sends a command and runs the machine until its reply has come, or for a simulated minute.
  template <typename... Parts>
  Response Call(const Parts&... parts) {
    return Await(Send(parts...));
  }
  // Runs nothing.
  template <typename... Parts>
  PendingReply Send(const Parts&... parts) {
    wire_->to_server += EncodeRequest(WordsOf(parts...));
    return Expect();
  }
  Response Await(const PendingReply& reply);
  // For a further reply, or one to bytes that were put on the wire by hand.
  PendingReply Expect();
  // Runs until idle, and returns the replies that nothing expected, such as published messages.
  std::vector<Response> TakeUnexpected();

  void Close() { wire_->client_ended = true; }
  bool closed() const { return wire_->server_closed; }
  io::sim::Wire& wire() { return *wire_; }

 private:
  friend class Machine;
  explicit TestClient(Machine& machine) : machine_(machine) {}
  void Receive();

  Machine& machine_;
  std::shared_ptr<io::sim::Wire> wire_ = std::make_shared<io::sim::Wire>();
  std::deque<PendingReply> pending_;
  std::vector<Response> unexpected_;
};

class Machine {
 public:
  // `jitter` is that of io::sim::Loop.
  explicit Machine(uint64_t seed, unsigned jitter = 0);
  ~Machine();

  // As on the command line. They follow defaults that suit a test, and hold for every later start.
  void AddFlags(const Words& flags) { AddWords(flags_, flags); }
  // Runs before the workers exist, at every start.
  void OnAssembly(std::function<void(Server&)> hook) { on_assembly_ = std::move(hook); }

  // Opens the store and recovers it.
  absl::Status Start();
  // As on SIGTERM.
  absl::Status Stop();
  // As on SIGKILL.
  void Kill();
  void CutPower();
  bool running() const { return server_ != nullptr; }

  // The client lasts as long as the machine.
  TestClient& Connect();

  void Accept(const std::shared_ptr<io::sim::Wire>& wire);
  // Gets each connection that the server makes, and returns whether it is accepted.
  using DialHook = std::function<bool(int64_t port, const std::shared_ptr<io::sim::Wire>&)>;
  void OnDial(DialHook hook) { on_dial_ = std::move(hook); }

  // A turn of some worker, or a task of some background thread.
  void Step();
  // Until nothing would happen without time passing.
  void RunUntilIdle();
  // Lets time pass as the workers sleep. False if `limit` passed before `done` returned true.
  bool RunUntil(const std::function<bool()>& done, io::Duration limit = std::chrono::minutes(1));
  void RunFor(io::Duration time) {
    RunUntil([] { return false; }, time);
  }

  Server& server() { return *server_; }
  io::sim::Clock& clock() { return clock_; }
  io::sim::Disk& disk() { return disk_; }
  io::sim::Scheduler& scheduler() { return scheduler_; }
  io::sim::Loop& loop(size_t worker) { return *loops_[worker]; }
  // What the server has asked of its host since it started. It is left running after either, so
  // that a test can see that it acknowledges nothing more.
  bool stop_requested() const;
  const absl::Status& abort_reason() const;

 private:
  class Host;

  // Steps everything once. Returns how long all of it would have slept.
  io::Duration Round();
  absl::StatusOr<io::Socket> Dial(int64_t port);
  void Turn(size_t worker);
  void Dismantle();

  io::sim::Random random_;
  const unsigned jitter_;
  io::sim::Clock clock_;
  io::sim::Disk disk_;
  io::sim::Scheduler scheduler_;
  io::sim::Network network_;
  Words flags_;
  std::function<void(Server&)> on_assembly_ = [](Server&) {};
  DialHook on_dial_;
  std::unique_ptr<Host> host_;
  std::vector<std::unique_ptr<io::sim::Loop>> loops_;
  std::unique_ptr<Server> server_;
  std::deque<TestClient> clients_;
};

}  // namespace cairn::test
