#include "tests/sim/crash/simulation.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "core/server/server.h"
#include "core/server/session.h"
#include "core/server/worker.h"
#include "io/try.h"
#include "tests/sim/crash/history.h"
#include "tests/sim/crash/workload.h"
#include "tests/support/machine.h"

namespace cairn::test {
namespace {

using namespace std::chrono_literals;
using io::sim::Fault;
using persistence::SyncPolicy;

constexpr unsigned kLives = 3;
constexpr size_t kMaxPipeline = 6;

// Tells of each command as it ends, with its locks still held, and whether it changed anything.
class Witness final : public Feature {
 public:
  using Listener = std::function<void(Session&, const Request&, Origin, const Status&, bool changed)>;
  Witness(Server& server, Listener listener) : listener_(std::move(listener)) { server.AddObserver(1); }
  void Observe(Session& session, const Request& request, Origin origin, const Status& status) override {
    listener_(session, request, origin, status, session.store().has_news());
  }
  void Begin(Session& session) override { session.space()->AddChangeListener(1); }

 private:
  const Listener listener_;
};

bool MentionsDamage(const Response& reply) {
  return (reply.is_error() && reply.text.starts_with("IOERR")) ||
         std::any_of(reply.items.begin(), reply.items.end(), MentionsDamage);
}

class Simulation {
 public:
  Simulation(const SimulationOptions& options, Coverage& coverage);
  absl::Status Run();

 private:
  struct Actor {
    struct Sent {
      PendingReply reply;
      bool is_save = false;
      size_t history_size = 0;
    };
    struct Ran {
      std::optional<size_t> place;  // None if it ran after the fault, and so can be in no log.
      bool changed = false;
      uint64_t policy_changes = 0;
    };

    TestClient* client = nullptr;
    std::deque<Sent> sent;
    std::deque<Ran> ran;
    std::vector<Words> transaction;
  };

  // One life of the server.
  absl::Status Recover(bool with_faults);
  absl::Status Serve(uint64_t operations, bool only_reads);
  absl::Status Settle();
  absl::Status End();
  absl::Status Judge();
  // The two ways in which a run ends.
  absl::Status EndWithDamage();
  absl::Status EndWithRoom();

  void Meddle();
  void LimitSize();
  void ArmFault(uint64_t chances);
  void NoteFault();
  bool failed() { return machine_.disk().halted() || !machine_.abort_reason().ok(); }
  void Observe(Session& session, const Request& request, Origin origin, const Status& status, bool changed);
  absl::Status CollectReplies();
  absl::Status Collect(Actor& actor, const Actor::Sent& sent);
  void CountEngineWork();

  void Count(Coverage::Event event, uint64_t times = 1) { coverage_.counts[event] += times; }
  template <typename... Values>
  void Trace(fmt::format_string<Values...> format, Values&&... values) const {
    if (traces_) fmt::print(stderr, "{}\n", fmt::format(format, std::forward<Values>(values)...));
  }
  Engine& engine() { return machine_.server().engine(); }

  const bool traces_;
  Coverage& coverage_;
  io::sim::Random random_;
  Workload workload_;
  History history_;
  const bool caps_size_;
  const bool fills_disk_;
  const bool changes_policy_;
  const uint64_t steps_per_operation_;

  std::map<ClientId, Actor> actors_;
  uint64_t policy_changes_ = 0;
  std::optional<Fault> fault_;
  bool lost_unsynced_ = false;
  bool filled_ = false;
  bool damaged_ = false;
  // The cleaner's work is in progress until a checkpoint that began after it has ended.
  uint64_t cleaned_bytes_ = 0;
  uint64_t cleaning_until_ = 0;

  Machine machine_;
};

Simulation::Simulation(const SimulationOptions& options, Coverage& coverage)
    : traces_(options.trace),
      coverage_(coverage),
      random_(options.seed),
      workload_(random_.Next()),
      caps_size_(random_.OneIn(3)),
      fills_disk_(random_.OneIn(5)),
      changes_policy_(random_.OneIn(5)),
      steps_per_operation_(random_.Pick({2, 4, 10})),
      machine_(options.seed, random_.Pick({0, 20, 50})) {
  const Words flags = {"--threads",
                       random_.Pick({"1", "2", "3"}),
                       "--dir",
                       random_.Pick({"/a", "/a", "/a,/b", "/a,/b,/c"}),
                       "--appendfsync",
                       random_.Pick({"always", "always", "everysec", "no"}),
                       "--checkpoint-min-log-size",
                       random_.Pick({"64kb", "64kb", "256kb", "16mb"}),
                       "--maxmemory",
                       random_.Pick({"0", "50kb", "100kb", "250kb"}),
                       "--maxdisk",
                       random_.Pick({"0", "0", "0", "0", "1800kb", "3mb"}),
                       "--scrub-interval",
                       random_.Pick({"0", "1"})};
  const uint64_t capacity = random_.OneIn(4) ? random_.Between(1600, 3000) << 10 : 1 << 30;
  Trace("{}, on a disk of {} bytes", fmt::join(flags, " "), capacity);
  machine_.AddFlags(flags);
  machine_.disk().set_capacity(capacity);
  if (options.ignored_syncs) machine_.disk().IgnoreSyncs(options.ignored_syncs);
  machine_.OnAssembly(
      [this](Server& server) { server.AddFeature<Witness>(std::bind_front(&Simulation::Observe, this)); });
}

absl::Status Simulation::Run() {
  TRY(Recover(/*with_faults=*/true));
  for (unsigned life = 0; life < kLives; ++life) {
    if (caps_size_) LimitSize();
    TRY(Serve(random_.Below(random_.Pick({10, 100, 200})), /*only_reads=*/false));
    if (!random_.OneIn(6)) ArmFault(random_.Below(random_.Pick({4, 40})));
    TRY(Serve(40, /*only_reads=*/false));
    TRY(End());
    TRY(Recover(/*with_faults=*/true));
    TRY(Judge());
  }
  return random_.OneIn(2) ? EndWithDamage() : EndWithRoom();
}

void Simulation::ArmFault(uint64_t chances) {
  fault_ = random_.Pick({Fault::kPowerCut, Fault::kPowerCut, Fault::kPowerCut, Fault::kKill, Fault::kKill,
                         Fault::kFailedWrite, Fault::kFailedSync});
  machine_.disk().Arm(*fault_, chances);
}

void Simulation::NoteFault() {
  const std::optional<Fault> fault = std::exchange(fault_, std::nullopt);
  if (!fault || machine_.disk().armed()) return machine_.disk().Disarm();
  const auto event = static_cast<Coverage::Event>(Coverage::kPowerCuts + static_cast<int>(*fault));
  Trace("fault: {}", Coverage::kNames[event]);
  Count(event);
  lost_unsynced_ |= *fault != Fault::kKill;
}

absl::Status Simulation::Recover(bool with_faults) {
  for (;;) {
    if (with_faults && random_.OneIn(4)) ArmFault(random_.Below(random_.Pick({6, 40})));
    const absl::Status status = machine_.Start();
    Trace("start: {}", status.ToString());
    const bool struck = fault_ && !machine_.disk().armed();
    NoteFault();
    if (struck) {
      Count(Coverage::kCrashesInRecovery);
      machine_.Kill();
    } else if (absl::IsResourceExhausted(status) && std::exchange(filled_, false)) {
      // Something else has taken even the reserve.
      machine_.disk().Unfill();
    } else {
      TRY(status);
      break;
    }
  }
  actors_.clear();
  cleaned_bytes_ = cleaning_until_ = 0;
  for (ClientId id = 1, last = random_.Between(1, 4); id <= last; ++id) {
    actors_[id].client = &machine_.Connect();
    actors_[id].client->Send("SELECT", random_.OneIn(3) ? 1 : 0);
  }
  return absl::OkStatus();
}

absl::Status Simulation::Judge() {
  const int64_t now = machine_.clock().UnixMillis();
  const State state = TRY(StateReader(machine_.server(), now).Read());
  for (const auto& [key, digest] : state) {
    if (!digest && !damaged_)
      return absl::InternalError(fmt::format("{}:{} cannot be read", key.first, key.second));
  }
  const size_t before = history_.size();
  TRY(history_.Judge(state, now, std::exchange(lost_unsynced_, false)));
  Trace("{} of {} operations survived", history_.size(), before);
  Count(Coverage::kLostOperations, before - history_.size());
  return absl::OkStatus();
}

absl::Status Simulation::Serve(uint64_t operations, bool only_reads) {
  // On a disk that something else has filled, the clients may all be waiting.
  for (uint64_t steps = 4 * steps_per_operation_ * operations; steps > 0 && operations > 0 && !failed();
       --steps) {
    Actor& actor = actors_[random_.Between(1, actors_.size())];
    if (actor.sent.size() < kMaxPipeline && random_.OneIn(steps_per_operation_)) {
      --operations;
      Actor::Sent sent{.is_save = random_.OneIn(150), .history_size = history_.size()};
      const std::vector<Words> commands = sent.is_save ? std::vector<Words>{Words{"SAVE"}}
                                          : only_reads ? std::vector<Words>{workload_.Read()}
                                                       : workload_.Next();
      for (const Words& command : commands) sent.reply = actor.client->Send(command);
      actor.sent.push_back(sent);
      Meddle();
    }
    if (random_.OneIn(16)) machine_.clock().Advance(1ms * random_.Below(random_.Pick({5, 5, 100, 400})));
    machine_.Step();
    TRY(CollectReplies());
    if (const uint64_t cleaned = engine().stats().cleaned_bytes;
        std::exchange(cleaned_bytes_, cleaned) != cleaned) {
      if (std::exchange(cleaning_until_, engine().checkpointer()->completed() + 1) < cleaning_until_)
        Count(Coverage::kCleanings);
    }
  }
  return absl::OkStatus();
}

void Simulation::Meddle() {
  if (random_.OneIn(50)) engine().checkpointer()->Request();
  if (caps_size_ && random_.OneIn(30)) LimitSize();
  if (fills_disk_ && random_.OneIn(50)) {
    filled_ = !filled_;
    Trace("disk filled: {}", filled_);
    filled_ ? machine_.disk().Fill(random_.Pick({0, 4096, 100'000, 500'000})) : machine_.disk().Unfill();
    Count(Coverage::kDiskFillings, filled_ ? 1 : 0);
  }
  if (changes_policy_ && random_.OneIn(30)) {
    ++policy_changes_;
    const SyncPolicy policy = random_.Pick(
        {SyncPolicy::kAlways, SyncPolicy::kAlways, SyncPolicy::kEverySecond, SyncPolicy::kNever});
    Trace("policy {}", static_cast<int>(policy));
    CHECK(machine_.server()
              .Reconfigure([&](Config& config) { return config.engine.sync = policy, Status(); })
              .ok());
  }
}

// A cap close to what is in use has many transactions undone.
void Simulation::LimitSize() {
  Namespace& space = *machine_.server().default_namespace();
  const Usage usage = space.usage();
  Limits limits;
  if (random_.OneIn(3)) limits.max_keys = usage.keys + 1;
  if (random_.OneIn(2)) limits.max_bytes = usage.bytes + random_.Pick({1, 5000, 50'000});
  engine().store().SetLimits(space, limits);
}

void Simulation::Observe(Session& session, const Request& request, Origin origin, const Status& status,
                         bool changed) {
  Actor& actor = actors_.at(session.id());
  Words words(request.argv.begin(), request.argv.end());
  const std::string name = words[0];
  if (name == "MULTI") actor.transaction.clear();
  if (name == "SELECT" || name == "SAVE" || (name == "EXEC" && !status.ok())) return;
  if (origin == Origin::kClient && name != "MULTI" && name != "EXEC") actor.transaction.clear();
  actor.transaction.push_back(std::move(words));
  if (origin != Origin::kClient || name == "MULTI") return;

  Actor::Ran& ran = actor.ran.emplace_back(Actor::Ran{.changed = changed, .policy_changes = policy_changes_});
  if (failed()) return;
  for (const Words& command : traces_ ? actor.transaction : std::vector<Words>()) {
    Trace("{} at {} client {} db {}{}: {:.24}", history_.size(), session.store().now(), session.id(),
          session.db(), changed ? " changes" : "", fmt::join(command, " "));
  }
  Count(Coverage::kOperations);
  ran.place = history_.Add({.commands = std::exchange(actor.transaction, {}),
                            .db = session.db(),
                            .unix_millis = session.store().now(),
                            .changed = changed,
                            .synced = machine_.server().config()->engine.sync == SyncPolicy::kAlways});
}

absl::Status Simulation::CollectReplies() {
  for (auto& [id, actor] : actors_) {
    for (; !actor.sent.empty() && actor.sent.front().reply.ready(); actor.sent.pop_front())
      TRY(Collect(actor, actor.sent.front()));
  }
  return absl::OkStatus();
}

absl::Status Simulation::Collect(Actor& actor, const Actor::Sent& sent) {
  const Response& reply = sent.reply.get();
  const auto says = [&](std::string_view code) { return reply.is_error() && reply.text.starts_with(code); };
  if (says("DISKFULL")) Count(Coverage::kDiskFullRefusals);
  if (says("QUOTA")) {
    Count(Coverage::kUndoings);
    Count(Coverage::kUndoingsInCheckpoint, engine().checkpointer()->busy() ? 1 : 0);
  }
  if (says("DISKFULL") || says("QUOTA") || says("OOM") || says("EXECABORT")) return absl::OkStatus();
  if (sent.is_save) {
    if (!reply.is_error()) history_.MarkDurable(sent.history_size);
    return absl::OkStatus();
  }
  if (actor.ran.empty()) return absl::InternalError("a reply to nothing that ran: " + reply.ToString());
  const Actor::Ran ran = actor.ran.front();
  actor.ran.pop_front();
  if (!ran.place)
    return ran.changed ? absl::InternalError("a change was acknowledged after the disk failed")
                       : absl::OkStatus();
  if (damaged_ && MentionsDamage(reply)) {
    Count(Coverage::kDamageErrors);
    return absl::OkStatus();
  }
  Trace("{} answered {:.60}", *ran.place, traces_ ? reply.ToString() : "");
  history_[*ran.place].reply = reply;
  history_[*ran.place].synced &= ran.policy_changes == policy_changes_;
  return absl::OkStatus();
}

void Simulation::CountEngineWork() {
  Count(Coverage::kCheckpoints, engine().checkpointer()->completed());
  Count(Coverage::kSpills, engine().stats().spilled_values);
  for (size_t worker = 0; worker < machine_.server().worker_count(); ++worker) {
    KeyStats& stats = machine_.server().worker(worker).transaction().stats();
    Count(Coverage::kExpiries, stats.expired_keys.value() + stats.expired_items.value());
  }
}

absl::Status Simulation::End() {
  CountEngineWork();
  if (failed() && (!fault_ || machine_.disk().armed())) return machine_.abort_reason();
  if (!failed() && random_.OneIn(3)) {
    const absl::Status status = machine_.Stop();
    Trace("stop: {}", status.ToString());
    const bool excused =
        (fault_ && !machine_.disk().armed()) || (filled_ && absl::IsResourceExhausted(status));
    NoteFault();
    if (!status.ok()) return excused ? absl::OkStatus() : status;
    Count(Coverage::kCleanStops);
    history_.MarkDurable(history_.size());
    return absl::OkStatus();
  }

  Count(Coverage::kCrashesInCheckpoint, engine().checkpointer()->busy() ? 1 : 0);
  Count(Coverage::kCrashesInCleaning, engine().checkpointer()->completed() < cleaning_until_ ? 1 : 0);
  if (failed()) {
    // A real process is gone by now. This one lives on, to show that it lets no held reply go.
    for (size_t worker = 0; worker < machine_.server().worker_count(); ++worker)
      machine_.server().worker(worker).Stop();
    machine_.RunUntilIdle();
    TRY(CollectReplies());
  }
  const bool cuts_power = random_.OneIn(failed() ? 4 : 2);
  if (!failed()) Count(cuts_power ? Coverage::kPowerCuts : Coverage::kKills);
  NoteFault();
  Trace("{}", cuts_power ? "power cut" : "kill");
  lost_unsynced_ |= cuts_power;
  cuts_power ? machine_.CutPower() : machine_.Kill();
  return absl::OkStatus();
}

// With no fault, and the disk to itself, the server answers everything.
absl::Status Simulation::Settle() {
  machine_.disk().Unfill();
  filled_ = false;
  absl::Status status;
  const bool answered = machine_.RunUntil([&] {
    status.Update(CollectReplies());
    return std::all_of(actors_.begin(), actors_.end(),
                       [](const auto& actor) { return actor.second.sent.empty(); });
  });
  TRY(status);
  TRY(machine_.abort_reason());
  return answered ? absl::OkStatus() : absl::InternalError("a client waits for ever");
}

absl::Status Simulation::EndWithDamage() {
  TRY(Serve(30, /*only_reads=*/false));
  TRY(Settle());
  io::sim::Disk& disk = machine_.disk();
  const auto flip_bits = [&] {
    damaged_ = true;
    const std::vector<std::string> paths = disk.Paths(random_.Pick({"/", "/log-", "/pages-"}));
    for (uint64_t left = paths.empty() ? 0 : random_.Between(1, 12); left > 0; --left) {
      const std::string& path = paths[random_.Below(paths.size())];
      if (disk.Contents(path).empty()) continue;
      const uint64_t offset = random_.Below(disk.Contents(path).size());
      Trace("flipping a bit of {} at {}", path, offset);
      disk.FlipBit(path, offset, random_.Below(8));
      Count(Coverage::kFlippedBits);
    }
  };
  if (random_.OneIn(2)) {
    flip_bits();
    TRY(Serve(40, /*only_reads=*/true));
    TRY(Settle());
  }
  CountEngineWork();
  // Without the mark of a clean stop, damage to the very last group is a torn tail.
  TRY(machine_.Stop());
  history_.MarkDurable(history_.size());
  if (!damaged_) flip_bits();

  const absl::Status status = Recover(/*with_faults=*/false);
  if (status.ok()) return Judge();
  Count(Coverage::kDamageRefusals);
  return absl::IsDataLoss(status) || absl::IsFailedPrecondition(status) ? absl::OkStatus() : status;
}

// However full the disk has been, emptying the store makes it take writes again.
absl::Status Simulation::EndWithRoom() {
  TRY(Settle());
  engine().store().SetLimits(*machine_.server().default_namespace(), {});
  TestClient& client = *actors_.begin()->second.client;
  if (const Response reply = client.Call("FLUSHALL"); reply.text != "OK")
    return absl::InternalError("FLUSHALL got " + reply.ToString());
  Response reply = client.Call("SET", "key", "value");
  for (unsigned tries = 0; tries < 30 && reply.text != "OK"; ++tries) {
    machine_.RunFor(1s);
    reply = client.Call("SET", "key", "value");
  }
  return reply.text == "OK" ? absl::OkStatus()
                            : absl::InternalError("an empty store answers " + reply.ToString());
}

}  // namespace

std::string Coverage::ToString() const {
  std::string text;
  for (size_t event = 0; event < kEvents; ++event)
    text += fmt::format("{:>12} {}\n", counts[event], kNames[event]);
  return text;
}

absl::Status Simulate(const SimulationOptions& options, Coverage& coverage) {
  return Simulation(options, coverage).Run();
}

}  // namespace cairn::test
