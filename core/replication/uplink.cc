#include "core/replication/uplink.h"

#include <algorithm>
#include <sstream>

namespace cairn {
namespace {

using namespace std::chrono_literals;

constexpr io::Duration kQuickRetry = 100ms;
constexpr io::Duration kSlowRetry = 1s;
constexpr unsigned kTicksPerAcknowledgement = 10;
constexpr size_t kMaxAnswerBytes = 64 << 10;

}  // namespace

Uplink::Uplink(Server& server, std::function<void(bool)> on_hand_over)
    : server_(server),
      on_hand_over_(std::move(on_hand_over)),
      thread_(server.engine(), "cairn-uplink", HelperThread::Manner::kPrompt) {}

void Uplink::Follow(std::optional<PrimaryAddress> primary, bool hands_over) {
  state_.Update([&](UplinkState& state) {
    const std::optional<io::Duration> down_since =
        state.phase == Phase::kUp ? server_.engine().clock().Steady() : state.down_since;
    state = {.epoch = ++wanted_epoch_,
             .primary = primary,
             .hands_over = hands_over,
             .down_since = primary ? down_since : std::nullopt};
  });
  is_up_ = false;
  server_.worker(0).WakeForJobs();
}

void Uplink::OnLogProgress() {
  if (awaits_log_.load()) server_.worker(0).WakeForJobs();
}

void Uplink::Show(Phase phase) {
  phase_ = phase;
  state_.Update([&](UplinkState& state) {
    if (state.epoch != epoch_) return;
    if (state.phase == Phase::kUp && phase != Phase::kUp)
      state.down_since = server_.engine().clock().Steady();
    state.phase = phase;
    is_up_ = phase == Phase::kUp;
    if (stream_) state.heard_at = stream_->heard_at();
    if (!is_up_) return;
    state.offset = intake_->progress().offset;
    state.last_error.clear();
  });
}

void Uplink::Drop(const absl::Status& why) {
  const bool was_up = phase_ == Phase::kUp;
  if (stream_) stream_->Close();
  if (stream_) closing_.push_back(std::move(stream_));
  intake_.reset();
  unsynced_.clear();
  applied_ = durable_ = {};
  awaits_log_ = false;
  ++attempt_;
  const bool halts = !why.ok() && !absl::IsUnavailable(why) && !absl::IsResourceExhausted(why);
  Show(halts ? Phase::kHalted : Phase::kWaiting);
  next_try_ = server_.engine().clock().Steady() + (why.ok() ? 0s : was_up ? kQuickRetry : kSlowRetry);
  if (why.ok()) return;

  const std::string reason(why.message());
  UplinkState before;
  state_.Update([&](UplinkState& state) {
    if (state.epoch != epoch_) return;
    before = state;
    state.last_error = reason;
    state.hands_over = false;
  });
  if (!before.primary) return;
  LOG_IF(ERROR, halts) << "Replication has stopped, until the next REPLICAOF or restart: " << reason;
  LOG_IF(WARNING, !halts && reason != before.last_error)
      << "No link to the primary at " << before.primary->host << " port " << before.primary->port << ": "
      << reason;
  if (before.hands_over) on_hand_over_(false);
}

void Uplink::Tick(Worker& worker) {
  closing_.remove_if([](const std::unique_ptr<PrimaryStream>& stream) { return stream->is_gone(); });
  if (!stream_) return;
  if (worker.clock().Steady() - stream_->heard_at() >
          std::chrono::seconds(worker.config().replication.timeout_seconds) &&
      !stream_->has_news()) {
    return Drop(absl::UnavailableError("it has been silent for repl-timeout"));
  }
  if (!intake_ || ++ticks_ % kTicksPerAcknowledgement != 0) return;
  Acknowledge(worker, /*even_if_unchanged=*/true);
  if (persistence::Storage* const storage = server_.engine().storage())
    storage->retention().NoteReplication(worker.clock().UnixMillis());
}

bool Uplink::Step(Worker& worker) {
  if (const uint64_t wanted = wanted_epoch_; std::exchange(epoch_, wanted) != wanted) {
    if (!server_.engine().store().is_replica()) position_ = {};
    Drop(absl::OkStatus());
  }
  if (!server_.engine().store().is_replica() || server_.loading()) return false;
  if (phase_ == Phase::kWaiting && worker.clock().Steady() >= next_try_) {
    if (const UplinkState wanted = state(); wanted.primary && wanted.epoch == epoch_)
      Connect(worker, *wanted.primary);
  }
  if (!stream_) return false;
  if (intake_) Acknowledge(worker, /*even_if_unchanged=*/false);
  if (!stream_->has_news()) {
    if (!stream_->failure().empty()) Drop(absl::UnavailableError(stream_->failure()));
    return false;
  }

  absl::StatusOr<bool> more = true;
  awaits_log_ = true;
  const Mirror::Outcome outcome = mirror_.Run(worker, [&](Transaction&) {
    if (wanted_epoch_ != epoch_) return;
    std::string_view input = stream_->Input();
    more = Take(worker, input);
    stream_->Leave(input.size(), /*is_incomplete=*/!more.value_or(false));
  });
  LOG_IF_EVERY_N(ERROR, outcome == Mirror::Outcome::kDiskFull, 600)
      << "Replication waits for room on the disk";
  if (outcome != Mirror::Outcome::kRan) return outcome == Mirror::Outcome::kTryAgain;
  if (!more.ok()) {
    Drop(more.status());
  } else if (intake_) {
    if (intake_->synced() &&
        (unsynced_.empty() ? applied_ : unsynced_.back().second) != intake_->progress()) {
      unsynced_.emplace_back(worker.transaction().journal().last_group(), intake_->progress());
    }
    owes_acknowledgement_ |=
        intake_->TakeAcknowledgementRequest() || (phase_ != Phase::kUp && intake_->synced());
    Show(intake_->synced() ? Phase::kUp : Phase::kSyncing);
  }
  return true;
}

void Uplink::Connect(Worker& worker, const PrimaryAddress& primary) {
  Show(Phase::kConnecting);
  thread_.Post([this, &worker, primary, attempt = attempt_] {
    const auto socket = std::make_shared<absl::StatusOr<io::Socket>>(server_.host().Dial(primary));
    worker.loop().Post([this, &worker, primary, attempt, socket] {
      if (attempt != attempt_) return;
      socket->ok() ? Greet(worker, *std::move(*socket), primary.host)
                   : Drop(absl::UnavailableError(socket->status().message()));
    });
  });
}

void Uplink::Greet(Worker& worker, io::Socket socket, const std::string& host) {
  const Config& config = worker.config();
  const ReplicationConfig& replication = config.replication;
  stream_ = std::make_unique<PrimaryStream>(worker, std::move(socket), host);
  Show(Phase::kHandshake);
  asked_to_sync_ = false;
  awaited_answers_.clear();
  const auto ask = [&](const std::vector<std::string>& command, bool must_succeed) {
    stream_->Send(command);
    awaited_answers_.push_back(must_succeed);
  };
  if (!replication.password.empty()) {
    ask(replication.user.empty() ? std::vector<std::string>{"AUTH", replication.password}
                                 : std::vector<std::string>{"AUTH", replication.user, replication.password},
        true);
  }
  const int64_t own_port = config.tls.for_replication && config.tls.port != 0 ? config.tls.port : config.port;
  ask({"REPLCONF", "listening-port",
       std::to_string(replication.announced_port != 0 ? replication.announced_port : own_port)},
      true);
  if (!replication.announced_host.empty()) ask({"REPLCONF", "ip-address", replication.announced_host}, false);
  ask({"REPLCONF", "capa", "eof", "capa", "psync2"}, false);
  // Without it, Valkey sends a format that has no deadlines on fields.
  ask({"REPLCONF", "version", "9.1.0"}, false);
  // Last, because its answer says which kind the primary is.
  ask({"REPLCONF", "cairn-format", std::to_string(persistence::kFormatVersion)}, false);
}

absl::StatusOr<bool> Uplink::Take(Worker& worker, std::string_view& input) {
  if (intake_) return intake_->Take(input, worker.transaction());
  const std::optional<std::string_view> answer = TakeLine(input);
  if (!answer && input.size() > kMaxAnswerBytes)
    return absl::UnavailableError("it does not speak Redis's protocol");
  if (answer) TRY(TakeAnswer(worker, *answer));
  return answer.has_value();
}

absl::Status Uplink::TakeAnswer(Worker& worker, std::string_view answer) {
  const absl::Status refused = absl::UnavailableError("it says " + resp::Quote(answer));
  if (!asked_to_sync_) {
    if (awaited_answers_.front() && !answer.starts_with('+')) return refused;
    awaited_answers_.pop_front();
    if (awaited_answers_.empty()) AskToSync(worker, /*of_cairn=*/answer.starts_with('+'));
    return absl::OkStatus();
  }
  std::istringstream words{std::string(answer)};
  std::string verb;
  words >> verb;
  RedisPlace place = redis_place_.value_or(RedisPlace());
  if (verb == "+CAIRN") {
    intake_ = MakeCairnIntake(server_, position_);
  } else if (const bool whole = verb == "+FULLRESYNC";
             whole ? !!(words >> place.history_id >> place.offset) : verb == "+CONTINUE" && redis_place_) {
    if (!whole) words >> place.history_id;
    position_ = {};
    intake_ = MakeRedisIntake(worker, place, whole);
  } else {
    return refused;
  }
  server_.set_follows_catalog(verb == "+CAIRN");
  bool handed_over = false;
  state_.Update([&](UplinkState& state) {
    state.follows_redis = verb != "+CAIRN";
    handed_over = std::exchange(state.hands_over, false);
  });
  if (handed_over) on_hand_over_(true);
  return absl::OkStatus();
}

void Uplink::AskToSync(Worker& worker, bool of_cairn) {
  asked_to_sync_ = true;
  if (persistence::LogWriter* const log = server_.engine().log()) {
    const persistence::LogWriter::Cut cut = log->CutAt(0);
    position_ = cut.position;
    worker.transaction().journal().NoteLastGroup(cut.point.group);
  }
  redis_place_ = RedisPlace::Load(worker.transaction());
  const std::string history = redis_place_ ? redis_place_->history_id : "?";
  const std::string offset = redis_place_ ? std::to_string(redis_place_->offset + 1) : "-1";
  std::vector<std::string> command = {"PSYNC", of_cairn ? ToText(position_) : history,
                                      of_cairn ? fmt::format("{:x}", server_.engine().store_id()) : offset};
  if (state().hands_over) command.emplace_back("FAILOVER");
  stream_->Send(command);
}

// Nothing is acknowledged before this server's own log has.
void Uplink::Acknowledge(Worker& worker, bool even_if_unchanged) {
  persistence::LogWriter* const log = server_.engine().log();
  awaits_log_ = true;
  const std::pair before(applied_, durable_);
  const GroupNumber written = log == nullptr ? Server::kEveryGroup : log->acknowledged();
  const auto unwritten = std::partition_point(unsynced_.begin(), unsynced_.end(),
                                              [&](const auto& step) { return step.first <= written; });
  if (unwritten != unsynced_.begin()) applied_ = unwritten[-1].second;
  for (;
       !unsynced_.empty() && (log == nullptr || unsynced_.front().first <= std::min(written, log->durable()));
       unsynced_.pop_front()) {
    if (log != nullptr) durable_ = unsynced_.front().second;
  }
  awaits_log_ = !unsynced_.empty() || stream_->has_news();
  if (log != nullptr && !unsynced_.empty() && intake_->wants_syncs()) log->RequestSync(log->acknowledged());

  const bool has_changed = before != std::pair(applied_, durable_);
  const bool is_owed = owes_acknowledgement_ && applied_ == intake_->progress();
  if (!even_if_unchanged && !is_owed && !(has_changed && intake_->acknowledges_each_step())) return;
  owes_acknowledgement_ &= !is_owed;
  const std::vector<std::string> command = intake_->Acknowledgement(applied_, durable_);
  command.empty() ? stream_->SendRaw("\n") : stream_->Send(command);
  worker.loop().Submit();
}

}  // namespace cairn
