#include "tools/bench/load/driver.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "tools/bench/load/failure.h"

namespace cairn::bench {
namespace {

using namespace std::chrono_literals;

// A request is itself a valid reply, an array, so a peer that echoes it serves as the server.
void Echo(int socket) {
  char chunk[4096];
  for (ssize_t size; (size = read(socket, chunk, sizeof chunk)) > 0;) send(socket, chunk, size, MSG_NOSIGNAL);
}

class DriverTest : public testing::Test {
 protected:
  void SetUp() override {
    for (int i = 0; i < 3; ++i) {
      int pair[2];
      ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
      clients_.push_back(pair[0]);
      servers_.push_back(pair[1]);
    }
    io_uring ring;
    if (io_uring_queue_init(1, &ring, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN) != 0) {
      GTEST_SKIP() << "io_uring is refused here, or older than Linux 6.1";
    }
    io_uring_queue_exit(&ring);
  }

  void TearDown() override {
    for (const int socket : servers_) shutdown(socket, SHUT_RDWR);
    threads_.clear();
    for (const int socket : servers_) close(socket);
    for (const int socket : clients_) close(socket);
  }

  void StartEchoing() {
    for (const int socket : servers_) threads_.emplace_back(Echo, socket);
  }

  std::string FailureOfOneRequest(Clock::duration timeout) {
    Workload workload({.templates = {"PING"}});
    try {
      Driver(clients_, {.timeout = timeout}).Run(workload, {.requests = 1}, results_);
    } catch (const Failure& failure) {
      return failure.what();
    }
    return "";
  }

  std::vector<int> clients_;
  std::vector<int> servers_;
  std::vector<std::jthread> threads_;
  Results results_;
};

TEST_F(DriverTest, SendsExactlyTheRequestsAskedForEvenPastTheSocketBuffer) {
  StartEchoing();
  Workload workload({.templates = {"SET {key} {value}; PING"}, .shape = {.value_size = 100'000}});
  Driver driver(clients_, {.pipeline = 8, .timeout = 60s});
  driver.Run(workload, {.requests = 51}, results_);
  driver.Run(workload, {.requests = 1}, results_);
  EXPECT_EQ(results_.load.requests, 52);
  EXPECT_EQ(results_.load.commands, 104);
}

TEST_F(DriverTest, TheProbeIsCountedApartAndEndsWithTheLoad) {
  StartEchoing();
  Workload workload({.templates = {"PING"}});
  Workload probe({.templates = {"A; B; C"}});
  Driver(clients_, {.pipeline = 4, .timeout = 60s, .probes = 1, .probe = &probe})
      .Run(workload, {.requests = 40}, results_);
  EXPECT_EQ(results_.load.commands, 40);
  EXPECT_GT(results_.probe.requests, 0);
  EXPECT_EQ(results_.probe.commands, 3 * results_.probe.requests);
}

TEST_F(DriverTest, ListenersSendNothingAndCountPushes) {
  ASSERT_EQ(write(servers_[2], ">1\r\n:1\r\n>0\r\n", 12), 12);
  StartEchoing();
  Workload workload({.templates = {"PING"}});
  Driver(clients_, {.timeout = 60s, .probes = 2}).Run(workload, {.requests = 40}, results_);
  EXPECT_EQ(results_.load.commands, 40);
  EXPECT_EQ(results_.probe.commands, 0);
  EXPECT_EQ(results_.probe.pushes, 2);
}

TEST_F(DriverTest, AnErrorReplyFailsTheRun) {
  ASSERT_EQ(write(servers_[0], "-ERR no\r\n", 9), 9);
  EXPECT_EQ(FailureOfOneRequest(60s), "the server replied: ERR no");
}

TEST_F(DriverTest, AClosedConnectionFailsTheRun) {
  shutdown(servers_[0], SHUT_WR);
  EXPECT_EQ(FailureOfOneRequest(60s), "the server closed a connection");
}

TEST_F(DriverTest, SilenceFailsTheRun) {
  EXPECT_EQ(FailureOfOneRequest(10ms), "the server stopped answering");
}

}  // namespace
}  // namespace cairn::bench
