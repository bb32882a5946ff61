#include "core/server/worker.h"

#include "core/server/connection.h"
#include "core/server/scratch.h"
#include "core/server/server.h"

namespace cairn {
namespace {

using namespace std::chrono_literals;

constexpr io::Duration kTickInterval = 100ms;
constexpr uint64_t kTicksPerSecond = 1s / kTickInterval;
// Background work gets a slice of each turn, so that it neither starves nor shows in latency.
constexpr io::Duration kJobSlice = 100us;
// A parked connection is tried again at once for this many turns, and then after each nap.
constexpr unsigned kEagerTurns = 64;
constexpr io::Duration kNap = 1ms;
constexpr uint64_t kBacklogCommandsPerTurn = 512;
// Turns that are shorter than this are timed together, to spare the system call.
constexpr io::Duration kCpuReadingInterval = 500us;
constexpr size_t kMaxErrorCodes = 128;

constexpr std::string_view kTooManyClients = "-ERR max number of clients reached\r\n";
constexpr std::string_view kProtected =
    "-DENIED Cairn is running in protected mode: it has no password, so it serves only this machine. Set "
    "'requirepass', or if the network is trusted set 'protected-mode no'.\r\n";

}  // namespace

Worker::Worker(Server& server, size_t index, io::Loop& loop)
    : server_(server),
      index_(index),
      loop_(loop),
      clock_(server.engine().clock()),
      log_(server.engine().log()),
      transaction_(server.engine().MakeTransaction(index)),
      config_(server.config()),
      stats_(server.commands().all().size()),
      dispatcher_(*this, *transaction_, /*stands_in=*/false),
      stand_in_transaction_(transaction_->store(), index, nullptr, /*shared=*/true),
      stand_in_dispatcher_(*this, stand_in_transaction_, /*stands_in=*/true),
      active_transaction_(transaction_.get()),
      blocking_(*this),
      workplace_{*transaction_, &loop, [this] { dispatcher_.FinishBackgroundWork(); }},
      jobs_(server.engine().MakeJobs(index)) {
  for (Feature* feature : server.features()) {
    if (std::shared_ptr<Job> job = feature->MakeJob()) jobs_.push_back(std::move(job));
  }
}

Worker::~Worker() {
  for (const auto& [id, connection] : connections_) {
    if (connection->session().blocked) blocking_.Forget(connection->session());
    connection->session().End();
  }
}

void Worker::Accept(io::Socket socket, Transport transport) {
  BeginWork();
  auto client = std::make_shared<Client>();
  client->descriptor = socket.descriptor();
  client->transport = transport;
  client->peer = socket.Peer();
  client->local = socket.Local();
  client->connected_millis = transaction().now();
  const bool exposed = config().protected_mode && client->peer.kind == io::Endpoint::Kind::kRemote &&
                       server_.authenticator().IsOpen();
  if (exposed || stopping_ || !server_.clients().Add(client, config().max_clients)) {
    const std::string_view refusal = exposed ? kProtected : kTooManyClients;
    if (!stopping_ && transport == Transport::kPlain) socket.SendAndForget(refusal);
    // It is not worth a handshake, so only the log can say why.
    LOG_IF_EVERY_N(WARNING, !stopping_ && transport == Transport::kTls, 1000)
        << "Turning away the TLS client at " << client->peer.text << ": "
        << refusal.substr(1, refusal.size() - 3);
    return stats_.rejected_connections.Add();
  }
  stats_.connections.Add();
  if (client->peer.kind != io::Endpoint::Kind::kUnix)
    socket.TuneTcp(static_cast<int>(config().tcp_keepalive));
  Worker& owner = server_.worker(client->worker);
  if (&owner == this) return Adopt(std::move(socket), std::move(client));
  owner.loop().Post([&owner, client, moved = std::make_shared<io::Socket>(std::move(socket))] {
    owner.Adopt(std::move(*moved), client);
  });
}

void Worker::Adopt(io::Socket socket, std::shared_ptr<Client> client) {
  RefreshConfig();
  const ClientId id = client->id;
  connections_[id] = std::make_unique<Connection>(*this, std::move(socket), std::move(client));
}

Connection* Worker::Find(ClientId id) const {
  const auto found = connections_.find(id);
  return found == connections_.end() || found->second->closed() ? nullptr : found->second.get();
}

void Worker::ForEachConnection(absl::FunctionRef<void(Connection&)> visit) const {
  for (const auto& [id, connection] : connections_) {
    if (!connection->closed()) visit(*connection);
  }
}

GroupNumber Worker::acknowledged() const {
  return log_ == nullptr ? 0 : std::min(log_->acknowledged(), server_.replicated());
}

void Worker::BeginWork() {
  dispatcher().timer().Start();
  transaction().journal().set_acknowledged(acknowledged());
  RefreshConfig();
  if (server_.session_epoch() != session_epoch_) [[unlikely]]
    RefreshSessions();
}

void Worker::RefreshSessions() {
  session_epoch_ = server_.session_epoch();
  for (const auto& [id, connection] : connections_) {
    Session& session = connection->session();
    if (session.closing) continue;
    for (Feature* feature : server_.features()) feature->Refresh(session);
    if (session.closing) {
      server_.clients().Remove(id);
      // Left for later, its blocked command could still be served.
      session.blocked ? connection->Close() : Schedule(*connection);
    } else {
      connection->RefuseBlockedIfForbidden();
      session.PublishActivity();
    }
  }
  refreshed_epoch_.store(session_epoch_, std::memory_order_release);
}

void Worker::RefreshConfig() {
  if (const uint64_t generation = server_.config_generation(); generation != config_generation_)
      [[unlikely]] {
    config_generation_ = generation;
    config_ = server_.config();
    transaction_->set_event_mask(config_->keyspace_events.mask());
  }
}

void Worker::ReplyWithError(std::string_view text, Reply& reply) {
  reply.Error(text);
  if (std::exchange(error_is_counted_, false)) return;
  stats_.errors.Add();
  const std::string_view code = text.substr(0, text.find(' '));
  stats_.errors_by_code.Update([&](auto& counts) {
    if (const auto found = counts.find(code); found != counts.end()) {
      ++found->second;
    } else if (counts.size() < kMaxErrorCodes) {
      counts.emplace(code, 1);
    }
  });
}

void Worker::Schedule(Connection& connection) {
  if (!std::exchange(connection.scheduled, true)) scheduled_.push_back(&connection);
}

void Worker::Park(Connection& connection) {
  if (!std::exchange(connection.parked, true)) parked_.push_back(&connection);
}

void Worker::Hold(Connection& connection, GroupNumber group) {
  awaited_group_ = std::max(awaited_group_, group);
  earliest_held_group_ = std::min(earliest_held_group_, group);
  if (!std::exchange(connection.held, true)) held_.push_back(&connection);
}

void Worker::Release(Connection& connection) { released_.push_back(&connection); }

std::unique_ptr<Scratch> Worker::TakeScratch() {
  return scratch_ ? std::move(scratch_) : std::make_unique<Scratch>();
}
void Worker::GiveBack(std::unique_ptr<Scratch> scratch) { scratch_ = std::move(scratch); }

void Worker::WakeIfAwaitingLog() {
  if (awaits_log_.load()) loop_.Wake();
}

void Worker::WakeForJobs() {
  if (!jobs_ready_.exchange(true)) loop_.Wake();
}

void Worker::Turn() {
  ++turn_;
  loop_.Turn(sleep_);
  const io::Duration now = clock_.Steady();
  if (now >= next_cpu_reading_) NoteLongestTurn(now);
  RunWaiting(now);
  if (!stopping_) blocking_.RetryDue(now);
  bool committed = CommitAndRelease();

  if (!server_.recovering() && !stopping_) {
    if (now >= next_tick_) {
      next_tick_ = now + kTickInterval;
      Tick();
    }
    // Reads bring values in too.
    if (transaction_->store().has_cold_values() && !server_.engine().MakeRoom(workplace_)) jobs_ready_ = true;
    if (jobs_ready_.load(std::memory_order_relaxed)) {
      StepJobs(kJobSlice);
      committed = CommitAndRelease();
    }
  }
  RunDeferred();
  transaction_->locks().PassUnwantedTurn();
  if (!released_.empty()) DestroyReleased();
  sleep_ = committed ? TimeToSleep(now) : io::Duration::zero();
}

void Worker::NoteLongestTurn(io::Duration now) {
  next_cpu_reading_ = now + kCpuReadingInterval;
  const io::Duration cpu = clock_.ThreadCpu();
  const int64_t micros = (cpu - std::exchange(last_cpu_, cpu).value_or(cpu)) / 1us;
  if (micros > stats_.longest_turn_micros.load(std::memory_order_relaxed))
    stats_.longest_turn_micros.store(micros, std::memory_order_relaxed);
}

void Worker::TurnWhileBusy() {
  DCHECK(active_dispatcher_ == &dispatcher_);
  active_transaction_ = &stand_in_transaction_;
  active_dispatcher_ = &stand_in_dispatcher_;
  ++turn_;
  loop_.Turn(io::Duration::zero());
  RunWaiting(clock_.Steady());
  CommitAndRelease();
  if (log_ != nullptr && index_ == 0) log_->Tick(loop_);
  loop_.Submit();
  active_transaction_ = transaction_.get();
  active_dispatcher_ = &dispatcher_;
}

void Worker::RunWaiting(io::Duration now) {
  Drain(parked_, &Connection::parked, &Connection::Run);
  blocking_.ExpireTimeouts(now);
  if (scheduled_.empty()) return;

  // Backlogs take turns at a bounded part of each turn, so that a flood holds up no new request for long.
  std::vector<Connection*> taken = std::exchange(scheduled_, std::move(spare_list_));
  auto next = taken.begin();
  for (uint64_t commands = 0; next != taken.end() && commands < kBacklogCommandsPerTurn; ++next) {
    const uint64_t before = (*next)->session().activity.commands;
    (*next)->scheduled = false;
    (*next)->Run();
    commands += (*next)->session().activity.commands - before;
  }
  scheduled_.insert(scheduled_.begin(), next, taken.end());
  taken.clear();
  spare_list_ = std::move(taken);
}

void Worker::Drain(std::vector<Connection*>& list, bool Connection::*listed, void (Connection::*action)()) {
  if (list.empty()) return;
  std::vector<Connection*> taken = std::exchange(list, std::move(spare_list_));
  for (Connection* connection : taken) {
    connection->*listed = false;
    (connection->*action)();
  }
  taken.clear();
  spare_list_ = std::move(taken);
}

bool Worker::CommitAndRelease() {
  if (log_ == nullptr) return true;
  awaited_group_ = std::max(awaited_group_, transaction_->journal().last_group());
  // Set before looking, so that progress from here on wakes this worker.
  awaits_log_.store(awaited_group_ > released_group_ || !held_.empty());
  const bool committed = awaited_group_ <= log_->started() || log_->Commit(loop_);
  released_group_ = acknowledged();
  if (released_group_ >= earliest_held_group_) {
    earliest_held_group_ = std::numeric_limits<GroupNumber>::max();
    Drain(held_, &Connection::held, &Connection::Flush);
  }
  return committed;
}

void Worker::Tick() {
  BeginWork();
  for (const std::shared_ptr<Job>& job : jobs_) job->Tick(workplace_);
  jobs_ready_ = true;
  if (index_ == 0) {
    for (Feature* feature : server_.features()) feature->Tick(*this);
  }
  if (++ticks_ % kTicksPerSecond == 0 && config().idle_timeout > 0) CloseIdleClients();
}

void Worker::StepJobs(io::Duration slice) {
  // Replies and the log's write leave first.
  loop_.Submit();
  BeginWork();
  const io::Duration end = clock_.Steady() + slice;
  jobs_ready_ = false;
  for (bool worked = true; worked;) {
    worked = false;
    for (const std::shared_ptr<Job>& job : jobs_) worked |= job->Step(workplace_);
    if (worked && clock_.Steady() >= end) {
      jobs_ready_ = true;
      break;
    }
  }
  transaction_->Select(*server_.default_namespace(), 0);
  transaction_->journal().TakeNeededGroup();
}

void Worker::CloseIdleClients() {
  const int64_t cutoff = transaction_->now() - config().idle_timeout * 1000;
  for (const auto& [id, connection] : connections_) {
    const Session& session = connection->session();
    if (session.activity.last_active_millis < cutoff && !session.interrupted && !connection->parked &&
        !session.In(Mode::kSubscribed) && !session.In(Mode::kMonitor) && !session.In(Mode::kReplica)) {
      connection->Close();
    }
  }
}

void Worker::DestroyReleased() {
  for (Connection* connection : std::exchange(released_, {})) {
    if (connection->scheduled) std::erase(scheduled_, connection);
    if (connection->parked) std::erase(parked_, connection);
    if (connection->held) std::erase(held_, connection);
    connection->session().End();
    connections_.erase(connection->session().id());
  }
}

io::Duration Worker::TimeToSleep(io::Duration now) {
  const bool retries = !parked_.empty() || transaction_->locks().has_ticket();
  parked_turns_ = retries ? parked_turns_ + 1 : 0;
  const bool has_jobs = jobs_ready_.load(std::memory_order_relaxed) && !server_.recovering() && !stopping_;
  if (!scheduled_.empty() || has_jobs || (retries && parked_turns_ < kEagerTurns))
    return io::Duration::zero();
  if (retries || stopping_) return kNap;
  // While replies are held, the log's thread may need the core.
  if (held_.empty() &&
      poll_policy_.ShouldPoll(stats_.received_bytes.value(), clock_.Steady(), config().poll_micros * 1us)) {
    return io::Duration::zero();
  }
  const io::Duration tick = next_tick_ > now ? next_tick_ : now + kTickInterval;
  return std::max(blocking_.NextDue(tick) - now, io::Duration::zero());
}

bool Worker::has_drained() const {
  // Replies that wait for replicas are never sent.
  return log_ == nullptr || (earliest_held_group_ > acknowledged() &&
                             log_->acknowledged() >= awaited_group_ && !log_->has_writes_in_flight());
}

}  // namespace cairn
