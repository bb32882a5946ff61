#include "live_server.h"

#include <glog/logging.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "core/product/features.h"
#include "core/server/command_line.h"
#include "core/server/worker.h"

namespace cairn::test {

Response LiveClient::Pipeline(const std::vector<Words>& commands) {
  std::string bytes;
  for (const Words& command : commands) bytes += EncodeRequest(command);
  PCHECK(send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL) ==
         static_cast<ssize_t>(bytes.size()));
  bytes.clear();
  for (size_t left = commands.size();;) {
    std::array<char, 64 << 10> buffer;
    const ssize_t size = TEMP_FAILURE_RETRY(recv(socket_.descriptor(), buffer.data(), buffer.size(), 0));
    PCHECK(size > 0) << "no reply to " << commands.back()[0];
    std::string_view rest = bytes.append(buffer.data(), size);
    while (std::optional<Response> response = Response::Take(rest)) {
      if (--left == 0) return *response;
    }
    bytes.erase(0, bytes.size() - rest.size());
  }
}

LiveServer::LiveServer(const Words& flags)
    : config_(ParseCommandLine(std::vector<std::string_view>(flags.begin(), flags.end())).value()),
      assembled_(config_.threads),
      drained_(config_.threads) {
  static std::atomic<uint64_t> starts = 0;
  server_ =
      Server::Open(config_, {io::SystemFiles(), io::SystemClock(), io::StartThreadExecutor, ++starts}, *this)
          .value();
  AddFeatures(*server_);
  for (size_t index = 0; index < server_->worker_count(); ++index)
    threads_.emplace_back([this, index] { RunWorker(index, config_.backend); });
  assembled_.wait();
  CHECK_EQ(server_->Load(), absl::OkStatus());
}

LiveServer::~LiveServer() {
  stopping_ = true;
  drained_.wait();
  CHECK_EQ(server_->Close(), absl::OkStatus());
  closed_.count_down();
  for (std::thread& thread : threads_) thread.join();
}

void LiveServer::RunWorker(size_t index, io::Backend backend) {
  const std::unique_ptr<io::Loop> loop = io::MakeLoop(backend).value();
  Worker& worker = server_->AddWorker(index, *loop);
  assembled_.arrive_and_wait();
  while (!stopping_) worker.Turn();
  worker.Stop();
  while (!worker.has_drained()) worker.Turn();
  drained_.count_down();
  closed_.wait();
}

LiveClient LiveServer::Connect() {
  std::array<int, 2> ends{};
  PCHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  const timeval patience{.tv_sec = 120};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  Worker& first = server_->worker(0);
  first.loop().Post([&first, end = ends[1]] { first.Accept(io::Socket(end)); });
  return LiveClient(io::Socket(ends[0]));
}

void LiveServer::Abort(const absl::Status& reason) { LOG(FATAL) << reason; }

}  // namespace cairn::test
