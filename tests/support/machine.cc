#include "tests/support/machine.h"

#include <glog/logging.h>

#include <algorithm>
#include <utility>

#include "core/product/features.h"
#include "core/server/command_line.h"
#include "core/server/server.h"
#include "core/server/worker.h"
#include "io/try.h"

namespace cairn::test {
namespace {

using namespace std::chrono_literals;

// A server that works for this many rounds without a pause never will.
constexpr unsigned kMaxBusyRounds = 1'000'000;
// As the real process waits.
constexpr io::Duration kLongestDrain = 10s;

}  // namespace

Response TestClient::Await(const PendingReply& reply) {
  machine_.RunUntil([&] { return reply.ready() || closed(); });
  return reply.get();
}

PendingReply TestClient::Expect() { return pending_.emplace_back(); }

std::vector<Response> TestClient::TakeUnexpected() {
  machine_.RunUntilIdle();
  return std::exchange(unexpected_, {});
}

void TestClient::Receive() {
  if (wire_->to_client.empty()) return;
  std::string_view bytes = wire_->to_client;
  while (std::optional<Response> response = Response::Take(bytes)) {
    if (pending_.empty()) {
      unexpected_.push_back(*std::move(response));
    } else {
      *pending_.front().response_ = *std::move(response);
      pending_.pop_front();
    }
  }
  wire_->to_client.erase(0, wire_->to_client.size() - bytes.size());
}

class Machine::Host final : public cairn::Host {
 public:
  explicit Host(Machine& machine) : machine(machine) {}

  void RequestStop() override { stop_requested = true; }
  absl::StatusOr<io::Socket> Dial(const PrimaryAddress& primary) override {
    return machine.Dial(primary.port);
  }
  void Abort(const absl::Status& reason) override { abort_reason.Update(reason); }
  virtual ~Host() = default;

  Machine& machine;
  bool stop_requested = false;
  absl::Status abort_reason;
};

Machine::Machine(uint64_t seed, unsigned jitter)
    : random_(seed),
      jitter_(jitter),
      disk_(random_.Next()),
      scheduler_(random_.Next()),
      // A simulated peer has no address, so it does not count as this machine's.
      flags_{"--threads",        "1", "--dir", "/data", "--maxmemory", "0", "--segment-min-size", "64kb",
             "--protected-mode", "no"},
      host_(std::make_unique<Host>(*this)) {}

Machine::~Machine() { Kill(); }

bool Machine::stop_requested() const { return host_->stop_requested; }
const absl::Status& Machine::abort_reason() const { return host_->abort_reason; }

absl::Status Machine::Start() {
  CHECK(!running());
  host_ = std::make_unique<Host>(*this);
  disk_.Revive();
  Config config = TRY(ParseCommandLine(std::vector<std::string_view>(flags_.begin(), flags_.end())));
  const persistence::Environment environment{
      disk_, clock_, [this](const std::string& name) { return scheduler_.Start(name); }, random_.Next()};
  server_ = TRY(Server::Open(std::move(config), environment, *host_));
  AddFeatures(*server_);
  on_assembly_(*server_);
  for (size_t worker = 0; worker < server_->worker_count(); ++worker) {
    loops_.push_back(std::make_unique<io::sim::Loop>(network_, disk_, random_.Next(), jitter_));
    server_->AddWorker(worker, *loops_.back());
  }
  absl::Status status = server_->Load();
  if (status.ok() && RunUntil([&] { return server_->load_outcome().has_value(); }))
    status = *server_->load_outcome();
  if (!status.ok()) Kill();
  return status;
}

absl::Status Machine::Stop() {
  for (size_t worker = 0; worker < loops_.size(); ++worker) server_->worker(worker).Stop();
  RunUntil(
      [&] {
        for (size_t worker = 0; worker < loops_.size(); ++worker) {
          if (!server_->worker(worker).has_drained()) return false;
        }
        return true;
      },
      kLongestDrain);
  absl::Status status = abort_reason().ok() ? server_->Close() : abort_reason();
  Kill();
  return status;
}

void Machine::Kill() {
  disk_.Kill();
  Dismantle();
}

void Machine::CutPower() {
  disk_.CutPower();
  Dismantle();
}

void Machine::Dismantle() {
  // Tasks that the executors still run find the disk gone, and that is no news.
  const absl::Status reason = abort_reason();
  server_.reset();
  loops_.clear();
  host_->abort_reason = reason;
  disk_.HoldSyncs(false);
  disk_.Revive();
}

TestClient& Machine::Connect() {
  TestClient& client = clients_.emplace_back(TestClient(*this));
  Accept(client.wire_);
  return client;
}

absl::StatusOr<io::Socket> Machine::Dial(int64_t port) {
  const auto wire = std::make_shared<io::sim::Wire>();
  if (!on_dial_ || !on_dial_(port, wire)) return absl::UnavailableError("the connection was refused");
  return network_.Dial(wire);
}

void Machine::Accept(const std::shared_ptr<io::sim::Wire>& wire) {
  server_->worker(0).Accept(network_.Dial(wire));
}

void Machine::Turn(size_t worker) {
  server_->worker(worker).Turn();
  for (TestClient& client : clients_) client.Receive();
}

void Machine::Step() {
  const size_t actor = random_.Below(loops_.size() + 1);
  actor < loops_.size() ? Turn(actor) : void(scheduler_.Step());
}

io::Duration Machine::Round() {
  io::Duration slept = scheduler_.Step() ? io::Duration::zero() : io::Duration::max();
  const size_t first = random_.Below(loops_.size());
  for (size_t i = 0; i < loops_.size(); ++i) {
    const size_t worker = (first + i) % loops_.size();
    Turn(worker);
    slept = std::min(slept, loops_[worker]->slept());
  }
  return slept;
}

void Machine::RunUntilIdle() { RunFor(io::Duration::zero()); }

bool Machine::RunUntil(const std::function<bool()>& done, io::Duration limit) {
  // A turn that would have slept may still start something, which the next one shows.
  for (unsigned rounds = 0, idle_rounds = 0; !done(); ++rounds) {
    CHECK_LT(rounds, kMaxBusyRounds) << "the server never rests";
    const io::Duration slept = Round();
    idle_rounds = slept == io::Duration::zero() ? 0 : idle_rounds + 1;
    if (idle_rounds < 2 || done()) continue;
    if (limit == io::Duration::zero()) return false;
    clock_.Advance(std::min(slept, limit));
    limit -= std::min(slept, limit);
    rounds = idle_rounds = 0;
  }
  return true;
}

}  // namespace cairn::test
