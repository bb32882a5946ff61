// One suite over both real back ends, on loopback and in a temporary directory.
#include <arpa/inet.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "io/aligned_buffer.h"
#include "io/blocking_tls.h"
#include "io/loop.h"
#include "io/tls_stream.h"

namespace cairn::io {
namespace {

using namespace std::chrono_literals;

class LoopTest : public testing::TestWithParam<Backend>, public StreamHandler {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    auto loop = MakeLoop(GetParam());
    if (!loop.ok() && GetParam() == Backend::kUring) GTEST_SKIP() << loop.status();
    loop_ = std::move(loop).value();
  }
  void TearDown() override {
    loop_.reset();
    std::filesystem::remove_all(directory_);
  }

  void Connect() {
    Socket listener = ListenTcp("127.0.0.1", 0, 8).value();
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    getsockname(listener.descriptor(), reinterpret_cast<sockaddr*>(&address), &size);
    loop_->Accept(std::move(listener), [this](Socket socket) {
      EXPECT_EQ(socket.Peer().kind, Endpoint::Kind::kLoopback);
      stream_ = &loop_->Attach(std::move(socket), *this);
    });
    peer_ = Socket(socket(AF_INET, SOCK_STREAM, 0));
    ASSERT_EQ(connect(peer_.descriptor(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ASSERT_TRUE(TurnUntil([&] { return stream_ != nullptr; }));
  }
  bool TurnUntil(const std::function<bool()>& done) {
    for (const Duration end = SystemClock().Steady() + 60s; !done() && SystemClock().Steady() < end;)
      loop_->Turn(1ms);
    return done();
  }
  void Send(std::string_view bytes) {
    const iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
    sent_.reset();
    stream_->Send({&piece, 1});
  }

  void OnReceive(std::string_view bytes) override { received_ += bytes; }
  void OnEnd() override { ++ends_; }
  void OnSent(size_t bytes) override { sent_ = bytes; }
  void OnClosed() override { closed_ = true; }

  std::string directory_ = testing::TempDir() + "cairn-io-XXXXXX";
  std::unique_ptr<Loop> loop_;
  Socket peer_;
  Stream* stream_ = nullptr;
  std::string received_;
  std::optional<size_t> sent_;
  int ends_ = 0;
  bool closed_ = false;
};

TEST_P(LoopTest, ReceivesEveryByteBeforeTheOneEnd) {
  Connect();
  peer_.SendAndForget("hello");
  peer_ = Socket();
  ASSERT_TRUE(TurnUntil([&] { return ends_ > 0; }));
  for (int turn = 0; turn < 3; ++turn) loop_->Turn(0ms);
  EXPECT_EQ(received_, "hello");
  EXPECT_EQ(ends_, 1);
}

TEST_P(LoopTest, APausedStreamLosesNothing) {
  Connect();
  std::string expected;
  for (int round = 0; round < 50; ++round) {
    stream_->SetReceiving(round % 2 == 1);
    expected += std::to_string(round);
    peer_.SendAndForget(std::to_string(round));
    if (round % 3 != 0) loop_->Turn(0ms);
  }
  EXPECT_TRUE(TurnUntil([&] { return received_.size() >= expected.size(); }));
  EXPECT_EQ(received_, expected);
}

TEST_P(LoopTest, ASendLargerThanTheSocketArrivesInOrder) {
  Connect();
  std::string bytes;
  while (bytes.size() < 8 << 20) bytes += std::to_string(bytes.size()) + std::string(1000, ' ');
  std::string arrived;
  std::string buffer(256 << 10, 0);
  std::string_view rest = bytes;
  Send(rest);
  ASSERT_TRUE(TurnUntil([&] {
    if (sent_) rest.remove_prefix(*sent_);
    if (std::exchange(sent_, std::nullopt) && !rest.empty()) Send(rest);
    arrived.append(
        buffer, 0,
        std::max<ssize_t>(recv(peer_.descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT), 0));
    return arrived.size() >= bytes.size();
  }));
  EXPECT_TRUE(arrived == bytes);
}

TEST_P(LoopTest, ClosingAbandonsASendThatThePeerDoesNotRead) {
  Connect();
  const std::string bytes(1 << 20, 'x');
  do {
    Send(bytes);
    for (int turn = 0; turn < 5 && !sent_; ++turn) loop_->Turn(1ms);
  } while (sent_);
  stream_->Close();
  EXPECT_FALSE(closed_);
  EXPECT_TRUE(TurnUntil([&] { return closed_; }));
  EXPECT_FALSE(sent_);
}

TEST_P(LoopTest, TasksFromAnotherThreadWakeItAndRunInOrder) {
  std::vector<int> order;
  const std::jthread poster([&] {
    for (int task = 0; task < 1000; ++task) loop_->Post([&order, task] { order.push_back(task); });
  });
  while (order.size() < 1000) loop_->Turn(1h);
  EXPECT_TRUE(std::is_sorted(order.begin(), order.end()));
}

TEST_P(LoopTest, ACallbackMayTurnTheLoop) {
  Connect();
  bool received_inside = false;
  loop_->Post([&] {
    peer_.SendAndForget("x");
    received_inside = TurnUntil([&] { return !received_.empty(); });
  });
  EXPECT_TRUE(TurnUntil([&] { return received_inside; }));
}

TEST_P(LoopTest, ReadsBackADurableWriteAndIsShortOnlyAtTheEnd) {
  const auto file = SystemFiles().Open(directory_ + "/file", OpenMode::kCreate, Caching::kDirect).value();
  const AlignedBuffer block(kDirectAlignment);
  const AlignedBuffer read(3 * kDirectAlignment);
  std::fill_n(block.data(), block.size(), 'x');
  std::optional<size_t> size;
  const auto note = [&](const absl::StatusOr<size_t>& result) { size = result.value(); };
  loop_->WriteDurably(*file, block.size(), {block.data(), block.size()}, note);
  ASSERT_TRUE(TurnUntil([&] { return size.has_value(); }));
  EXPECT_EQ(std::exchange(size, std::nullopt), block.size());
  loop_->Read(*file, 0, read.span(), note);
  ASSERT_TRUE(TurnUntil([&] { return size.has_value(); }));
  EXPECT_EQ(std::string(read.data(), *size), std::string(block.size(), 0) + std::string(block.size(), 'x'));
}

TEST_P(LoopTest, AFailedWriteNamesItsFile) {
  const std::string path = directory_ + "/file";
  ASSERT_TRUE(SystemFiles().Open(path, OpenMode::kCreate, Caching::kBuffered).ok());
  const auto file = SystemFiles().Open(path, OpenMode::kReadOnly, Caching::kBuffered).value();
  absl::Status status;
  loop_->WriteDurably(*file, 0, "x", [&](const absl::StatusOr<size_t>& result) { status = result.status(); });
  ASSERT_TRUE(TurnUntil([&] { return !status.ok(); }));
  EXPECT_THAT(status.ToString(), testing::HasSubstr(path));
}

TEST_P(LoopTest, AFileLockHasOneHolderAtATime) {
  auto first = SystemFiles().Lock(directory_ + "/lock").value();
  EXPECT_TRUE(absl::IsUnavailable(SystemFiles().Lock(directory_ + "/lock").status()));
  first.reset();
  EXPECT_TRUE(SystemFiles().Lock(directory_ + "/lock").ok());
}

// Outgoing connections. tests/operations has other programs connect to the server.
class TlsTest : public LoopTest {
 protected:
  using Role = TlsContext::Role;

  TlsOptions SelfSigned(const std::string& name) {
    const std::string stem = directory_ + "/" + name;
    const std::string command = fmt::format(
        "openssl req -x509 -newkey ed25519 -noenc -subj /CN={0} -out {1}.crt -keyout {1}.key 2>/dev/null",
        name, stem);
    EXPECT_EQ(std::system(command.c_str()), 0);
    return {.certificate_file = stem + ".crt", .key_file = stem + ".key", .authority_file = stem + ".crt"};
  }

  // To a thread that sends back the first `bytes` that it receives, once it has them all.
  void ConnectToEcho(const TlsOptions& server, const TlsOptions& client, size_t bytes) {
    const Socket listener = ListenTcp("127.0.0.1", 0, 1).value();
    const std::string address = listener.Local().text;
    Socket near = ConnectTcp("127.0.0.1", std::stoi(address.substr(address.find(':') + 1)), 60s).value();
    peer_ = Socket(accept(listener.descriptor(), nullptr, nullptr));
    echo_ = std::jthread(
        [descriptor = peer_.descriptor(), context = TlsContext::Load(Role::kServer, server).value(), bytes] {
          BlockingTls tls(descriptor, *context);
          if (!tls.Handshake().ok()) return;
          std::string all;
          while (all.size() < bytes) all += tls.Receive().value();
          EXPECT_EQ(tls.Send(all), absl::OkStatus());
        });
    tls_ = AttachTls(*loop_, std::move(near), *this, *TlsContext::Load(Role::kClient, client).value(),
                     [this](const absl::Status& status, const TlsSession& session) {
                       handshake_ = status.ok() ? session.PeerName() : std::string(status.message());
                     });
    stream_ = tls_.get();
  }

  std::shared_ptr<Stream> tls_;
  std::string handshake_;
  std::jthread echo_;
};

TEST_P(TlsTest, PiecesOfAnySizeSentBeforeTheHandshakeArriveInOrder) {
  std::string bytes;
  while (bytes.size() < 2 << 20) bytes += std::to_string(bytes.size());
  const TlsOptions options = SelfSigned("primary");
  ConnectToEcho(options, options, bytes.size());
  for (std::string_view rest = bytes; !rest.empty();
       rest.remove_prefix(*std::exchange(sent_, std::nullopt))) {
    std::vector<iovec> pieces;
    std::string_view left = rest;
    for (const size_t size : {1, 100, 16283, 5, 40000, 7, 16384, 200000, 3}) {
      pieces.push_back({const_cast<char*>(left.data()), std::min(size, left.size())});
      left.remove_prefix(pieces.back().iov_len);
    }
    stream_->Send(pieces);
    ASSERT_TRUE(TurnUntil([&] { return sent_.has_value(); }));
    ASSERT_GT(*sent_, 0);
  }
  ASSERT_TRUE(TurnUntil([&] { return received_.size() >= bytes.size(); }));
  EXPECT_TRUE(received_ == bytes);
  EXPECT_EQ(handshake_, "primary");
  stream_->Close();
  EXPECT_TRUE(TurnUntil([&] { return closed_; }));
}

TEST_P(TlsTest, NothingIsSentToAServerThatIsNotTrusted) {
  ConnectToEcho(SelfSigned("stranger"), SelfSigned("replica"), 1);
  Send("a password");
  ASSERT_TRUE(TurnUntil([&] { return sent_.has_value(); }));
  EXPECT_EQ(sent_, 0);
  EXPECT_EQ(ends_, 1);
  EXPECT_THAT(handshake_, testing::HasSubstr("certificate verify failed"));
  Send("another");
  ASSERT_TRUE(TurnUntil([&] { return sent_.has_value(); }));
  EXPECT_EQ(sent_, 0);
  stream_->Close();
  EXPECT_TRUE(TurnUntil([&] { return closed_; }));
}

INSTANTIATE_TEST_SUITE_P(Backends, TlsTest, testing::Values(Backend::kUring, Backend::kEpoll));
INSTANTIATE_TEST_SUITE_P(Backends, LoopTest, testing::Values(Backend::kUring, Backend::kEpoll),
                         [](const auto& test) { return test.param == Backend::kUring ? "Uring" : "Epoll"; });

}  // namespace
}  // namespace cairn::io
