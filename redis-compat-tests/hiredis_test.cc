// Drives a real server process through hiredis, as an application would.
//
// Usage: hiredis_test [GoogleTest flags] SERVER [server flags]

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <hiredis/hiredis.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace cairn {
namespace {

constexpr const char* kPassword = "sesame";
constexpr timeval kTimeout = {.tv_sec = 20};

using Words = std::initializer_list<std::string_view>;

std::vector<std::string>& ServerCommand() {
  static std::vector<std::string> command;
  return command;
}

// Spells a reply with its type byte, so that one comparison checks both type and content.
std::string Describe(const redisReply& reply) {
  switch (reply.type) {
    case REDIS_REPLY_STATUS: return "+" + std::string(reply.str, reply.len);
    case REDIS_REPLY_ERROR: return "-" + std::string(reply.str, reply.len);
    case REDIS_REPLY_STRING: return "$" + std::string(reply.str, reply.len);
    case REDIS_REPLY_INTEGER: return ":" + std::to_string(reply.integer);
    case REDIS_REPLY_NIL: return "nil";
    default:
      std::string text = "*";
      for (size_t i = 0; i < reply.elements; ++i) text += " " + Describe(*reply.element[i]);
      return text;
  }
}

class Client {
 public:
  explicit Client(redisContext* context) : context_(context, redisFree) {
    if (context->err == 0) redisSetTimeout(context, kTimeout);
  }

  // The command leaves with the next Receive.
  void Queue(Words words) {
    std::vector<const char*> starts;
    std::vector<size_t> sizes;
    for (const std::string_view word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), starts.data(), sizes.data());
  }

  std::string Receive() {
    void* reply = nullptr;
    if (redisGetReply(context_.get(), &reply) != REDIS_OK) return context_->errstr;
    std::string text = Describe(*static_cast<redisReply*>(reply));
    freeReplyObject(reply);
    return text;
  }

  std::string Call(Words words) {
    Queue(words);
    return Receive();
  }

 private:
  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
};

// Returns 0 on failure.
int FreePort() {
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
  close(probe);
  return bound ? ntohs(address.sin_port) : 0;
}

// Each test has a server of its own.
class HiredisTest : public testing::Test {
 protected:
  void SetUp() override {
    directory_ = std::filesystem::temp_directory_path() / "cairn-hiredis-XXXXXX";
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    ASSERT_NE(port_, 0);

    std::vector<std::string> words = ServerCommand();
    words.insert(words.end(), {"--port", std::to_string(port_), "--bind", "127.0.0.1", "--dir", directory_,
                               "--unixsocket", SocketPath(), "--requirepass", kPassword});
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    ASSERT_EQ(posix_spawn(&server_, argv[0], nullptr, nullptr, argv.data(), environ), 0);
    ASSERT_TRUE(BecomesReady());
  }

  void TearDown() override {
    if (server_ > 0) {
      kill(server_, SIGTERM);
      int status = -1;
      waitpid(server_, &status, 0);
      EXPECT_EQ(status, 0) << "the server did not stop cleanly";
    }
    std::filesystem::remove_all(directory_);
  }

  Client OverTcp() const { return Client(redisConnect("127.0.0.1", port_)); }
  Client OverUnixSocket() const { return Client(redisConnectUnix(SocketPath().c_str())); }

  Client Authenticated() const {
    Client client = OverTcp();
    EXPECT_EQ(client.Call({"AUTH", kPassword}), "+OK");
    return client;
  }

 private:
  std::string SocketPath() const { return directory_ + "/socket"; }

  bool BecomesReady() {
    for (int attempt = 0; attempt < 2000; ++attempt) {
      Client client = OverUnixSocket();
      if (client.Call({"AUTH", kPassword}) == "+OK" && client.Call({"DBSIZE"}) == ":0") return true;
      if (waitpid(server_, nullptr, WNOHANG) == server_) {
        server_ = 0;
        break;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
  }

  std::string directory_;
  int port_ = FreePort();
  pid_t server_ = 0;
};

TEST_F(HiredisTest, CommandsNeedThePassword) {
  Client client = OverTcp();
  EXPECT_EQ(client.Call({"GET", "k"}), "-NOAUTH Authentication required.");
  EXPECT_EQ(client.Call({"AUTH", "wrong"}), "-WRONGPASS invalid username-password pair or user is disabled.");
  EXPECT_EQ(client.Call({"AUTH", "default", kPassword}), "+OK");
  EXPECT_EQ(client.Call({"GET", "k"}), "nil");
}

TEST_F(HiredisTest, PipelinedRepliesComeInOrder) {
  constexpr int kCommands = 100'000;
  Client client = Authenticated();
  for (int i = 1; i <= kCommands; ++i) client.Queue({"INCR", "n"});
  for (int i = 1; i <= kCommands; ++i) ASSERT_EQ(client.Receive(), ":" + std::to_string(i));
}

TEST_F(HiredisTest, KeysAndValuesHoldEveryByte) {
  std::string bytes = "\r\n";
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  Client client = Authenticated();
  EXPECT_EQ(client.Call({"MSET", bytes, bytes, "empty", ""}), "+OK");
  EXPECT_EQ(client.Call({"MGET", bytes, "empty", "missing"}), "* $" + bytes + " $ nil");
}

TEST_F(HiredisTest, LargeValueComesBackWhole) {
  std::string value;
  for (int i = 0; value.size() < 20'000'000; ++i) value += std::to_string(i);
  Client client = Authenticated();
  EXPECT_EQ(client.Call({"SET", "large", value}), "+OK");
  // Not EXPECT_EQ, which would print both.
  EXPECT_TRUE(client.Call({"GET", "large"}) == "$" + value);
}

TEST_F(HiredisTest, PushWakesPopOnAnotherConnection) {
  Client consumer = Authenticated();
  // One packet carries both, so the server has the pop by the time that it answers the ping.
  consumer.Queue({"PING"});
  consumer.Queue({"BLPOP", "jobs", "0"});
  ASSERT_EQ(consumer.Receive(), "+PONG");

  Client producer = Authenticated();
  EXPECT_EQ(producer.Call({"RPUSH", "jobs", "first", "second"}), ":2");
  EXPECT_EQ(consumer.Receive(), "* $jobs $first");
  EXPECT_EQ(producer.Call({"LRANGE", "jobs", "0", "-1"}), "* $second");
}

TEST_F(HiredisTest, UnixSocketServesTheSameData) {
  EXPECT_EQ(Authenticated().Call({"SET", "k", "v"}), "+OK");
  Client client = OverUnixSocket();
  EXPECT_EQ(client.Call({"AUTH", kPassword}), "+OK");
  EXPECT_EQ(client.Call({"GET", "k"}), "$v");
}

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc < 2) {
    std::cerr << "Usage: hiredis_test [GoogleTest flags] SERVER [server flags]\n";
    return 2;
  }
  cairn::ServerCommand().assign(argv + 1, argv + argc);
  std::signal(SIGPIPE, SIG_IGN);

  const int status = RUN_ALL_TESTS();
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  std::cout << tests.successful_test_count() << " passed, " << tests.failed_test_count() << " failed\n";
  return status;
}
