// Measures GET and SET in process, with one worker and with two. The whole command path runs, from the
// parser to the reply; only the sockets are left out.
#include <fmt/core.h>
#include <gflags/gflags.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>
#include <thread>

#include "core/product/features.h"
#include "core/server/server.h"
#include "core/server/worker.h"

DEFINE_uint64(keys, 1'000'000, "Keys of 16 bytes, with values of 32");
DEFINE_double(seconds, 1, "Length of each run");
DEFINE_uint32(runs, 3, "Runs of each kind, of which the median counts");
DEFINE_bool(json, false, "Report as JSON");

namespace cairn {
namespace {

constexpr size_t kPipeline = 32;

// One client that sends its next batch of requests in each turn.
class FeedingLoop final : public io::Loop, private io::Stream {
 public:
  void Feed(const std::vector<std::string>* batches, size_t first) {
    batches_ = batches;
    next_ = first;
  }

  void Turn(io::Duration) override {
    if (unconfirmed_ > 0) handler_->OnSent(std::exchange(unconfirmed_, 0));
    for (; !tasks_.empty(); tasks_.pop_front()) tasks_.front()();
    if (batches_ != nullptr && receiving_) {
      handler_->OnReceive((*batches_)[next_++ % batches_->size()]);
    }
  }
  io::Stream& Attach(io::Socket, io::StreamHandler& handler) override {
    handler_ = &handler;
    return *this;
  }
  // Only before the threads start.
  void Post(io::Task task) override { tasks_.push_back(std::move(task)); }

  std::string_view name() const override { return "none"; }
  void Accept(io::Socket, std::function<void(io::Socket)>) override { LOG(FATAL) << "no sockets here"; }
  void Read(io::File&, uint64_t, std::span<char>, FileCallback) override { LOG(FATAL) << "no files here"; }
  void WriteDurably(io::File&, uint64_t, std::string_view, FileCallback) override {
    LOG(FATAL) << "no files here";
  }
  void Wake() override {}
  void Submit() override {}

 private:
  void Send(std::span<const iovec> pieces) override {
    CHECK_NE(*static_cast<const char*>(pieces[0].iov_base), '-') << "a command failed";
    for (const iovec& piece : pieces) unconfirmed_ += piece.iov_len;
  }
  void SetReceiving(bool receiving) override { receiving_ = receiving; }
  void Close() override { LOG(FATAL) << "the server closed the connection"; }

  io::StreamHandler* handler_ = nullptr;
  const std::vector<std::string>* batches_ = nullptr;
  size_t next_ = 0;
  size_t unconfirmed_ = 0;
  bool receiving_ = true;
  std::deque<io::Task> tasks_;
};

// Every key once, in random order.
std::vector<std::string> MakeBatches(bool sets, uint64_t seed) {
  std::vector<uint64_t> numbers(FLAGS_keys);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), std::mt19937_64(seed));
  std::vector<std::string> batches((numbers.size() + kPipeline - 1) / kPipeline);
  for (size_t i = 0; i < numbers.size(); ++i) {
    batches[i / kPipeline] +=
        sets ? fmt::format("*3\r\n$3\r\nSET\r\n$16\r\nkey:{:012}\r\n$32\r\n{:032}\r\n", numbers[i], i)
             : fmt::format("*2\r\n$3\r\nGET\r\n$16\r\nkey:{:012}\r\n", numbers[i]);
  }
  return batches;
}

class Rig final : private Host {
 public:
  explicit Rig(size_t workers) : loops_(workers) {
    Config config{.protected_mode = false, .threads = static_cast<int64_t>(workers), .save = ""};
    server_ = *Server::Open(
        config, {io::SystemFiles(), io::SystemClock(), io::StartThreadExecutor, /*seed=*/1}, *this);
    AddFeatures(*server_);
    for (size_t index = 0; index < workers; ++index) server_->AddWorker(index, loops_[index]);
    CHECK(server_->Load().ok());
    for (size_t index = 0; index < workers; ++index) server_->worker(0).Accept(io::Socket());
    const std::vector<std::string> fill = MakeBatches(/*sets=*/true, 0);
    for (size_t index = 0; index < workers; ++index) server_->worker(index).Turn();
    loops_[0].Feed(&fill, 0);
    for (size_t turn = 0; turn < fill.size(); ++turn) server_->worker(0).Turn();
    loops_[0].Feed(nullptr, 0);
  }

  // Commands a second.
  double Run(const std::vector<std::string>& batches) {
    const uint64_t before = Commands();
    const io::Duration start = io::SystemClock().Steady();
    std::atomic<bool> over = false;
    std::vector<std::thread> threads;
    for (size_t index = 0; index < loops_.size(); ++index) {
      loops_[index].Feed(&batches, index * batches.size() / loops_.size());
      threads.emplace_back([&, index] {
        while (!over.load(std::memory_order_relaxed)) server_->worker(index).Turn();
      });
    }
    std::this_thread::sleep_for(std::chrono::duration<double>(FLAGS_seconds));
    over = true;
    for (std::thread& thread : threads) thread.join();
    return static_cast<double>(Commands() - before) /
           std::chrono::duration<double>(io::SystemClock().Steady() - start).count();
  }

 private:
  uint64_t Commands() const {
    uint64_t calls = 0;
    for (size_t index = 0; index < loops_.size(); ++index) {
      for (const CommandStats& command : server_->worker(index).stats().commands)
        calls += command.calls.value();
    }
    return calls;
  }
  void RequestStop() override {}
  absl::StatusOr<io::Socket> Dial(const PrimaryAddress&) override {
    return absl::UnavailableError("this server has no network");
  }
  void Abort(const absl::Status& reason) override { LOG(FATAL) << reason; }

  std::deque<FeedingLoop> loops_;
  std::unique_ptr<Server> server_;
};

// For one worker and for two, in turn.
std::array<double, 2> Measure(std::array<Rig, 2>& rigs, bool sets) {
  const std::vector<std::string> batches = MakeBatches(sets, 1);
  std::array<std::vector<double>, 2> rates;
  for (unsigned run = 0; run < FLAGS_runs; ++run) {
    for (size_t rig = 0; rig < rigs.size(); ++rig) rates[rig].push_back(rigs[rig].Run(batches));
  }
  for (std::vector<double>& runs : rates) std::sort(runs.begin(), runs.end());
  return {rates[0][FLAGS_runs / 2], rates[1][FLAGS_runs / 2]};
}

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) {
  gflags::SetUsageMessage("measures GET and SET in process, with one worker and with two");
  gflags::ParseCommandLineFlags(&argc, &argv, /*remove_flags=*/true);
  CHECK(FLAGS_keys > 0 && FLAGS_runs > 0) << "--keys and --runs must be positive";
  std::array<cairn::Rig, 2> rigs = {cairn::Rig(1), cairn::Rig(2)};
  const auto get = cairn::Measure(rigs, /*sets=*/false);
  const auto set = cairn::Measure(rigs, /*sets=*/true);
  if (FLAGS_json) {
    fmt::print(R"({{"get":{{"1":{:.0f},"2":{:.0f}}},"set":{{"1":{:.0f},"2":{:.0f}}}}})"
               "\n",
               get[0], get[1], set[0], set[1]);
  } else {
    fmt::print("commands a second with 1 and 2 workers\nGET {:.0f} {:.0f}\nSET {:.0f} {:.0f}\n", get[0],
               get[1], set[0], set[1]);
  }
  return 0;
}
