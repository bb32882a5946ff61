// The loop over wires in memory and a simulated disk. It never waits: the simulation asks whether
// it would have.
//
// With some `jitter`, receives and sends come in pieces, and file operations complete late and out
// of order. Without, each turn does all that it can.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>

#include "io/loop.h"
#include "io/sim/disk.h"
#include "io/sim/random.h"

namespace cairn::io::sim {

// One connection. A test plays the client's end.
struct Wire {
  std::string to_server;
  std::string to_client;
  bool client_ended = false;
  bool client_reads = true;  // Otherwise sends stall.
  bool server_closed = false;
};

class Network {
 public:
  // The server's end. Its descriptor is negative, so that it names nothing in the kernel.
  Socket Dial(std::shared_ptr<Wire> wire) {
    dialled_[--last_descriptor_] = std::move(wire);
    return Socket(last_descriptor_);
  }
  std::shared_ptr<Wire> Answer(const Socket& socket) {
    return std::move(dialled_.extract(socket.descriptor()).mapped());
  }

 private:
  int last_descriptor_ = -1;
  std::map<int, std::shared_ptr<Wire>> dialled_;
};

class Loop final : public io::Loop {
 public:
  // `jitter` is the chance, in percent, that something which could happen in a turn does not.
  Loop(Network& network, Disk& disk, uint64_t seed, unsigned jitter);
  ~Loop() override;

  std::string_view name() const override { return "simulated"; }
  // There are no listeners: sockets come from Network::Dial().
  void Accept(Socket listener, std::function<void(Socket)> on_connection) override;
  Stream& Attach(Socket socket, StreamHandler& handler) override;
  void Read(File& file, uint64_t offset, std::span<char> into, FileCallback done) override;
  void WriteDurably(File& file, uint64_t offset, std::string_view bytes, FileCallback done) override;
  void Post(Task task) override { tasks_.push_back(std::move(task)); }
  void Wake() override { woken_ = true; }
  void Submit() override;
  void Turn(Duration timeout) override;

  // How long the last turn would have slept: zero if there was anything to do.
  Duration slept() const { return slept_; }
  size_t most_reads_in_flight() const { return most_reads_in_flight_; }

 private:
  class WireStream;
  struct FileOperation {
    File* file;
    uint64_t offset;
    std::span<char> into;
    std::string_view bytes;
    FileCallback done;
    bool written = false;

    bool is_read() const { return bytes.empty(); }
  };

  bool Delays() { return jitter_ > 0 && random_.Percent(jitter_); }
  size_t PieceOf(size_t bytes) { return Delays() ? random_.Between(1, bytes) : bytes; }
  bool TurnFiles();

  Network& network_;
  Disk& disk_;
  Random random_;
  const unsigned jitter_;
  std::list<WireStream> streams_;
  std::deque<FileOperation> operations_;
  std::deque<Task> tasks_;
  bool woken_ = false;
  unsigned depth_ = 0;
  Duration slept_{};
  size_t most_reads_in_flight_ = 0;
};

}  // namespace cairn::io::sim
