#include "core/replication/downlinks.h"

#include <algorithm>

#include "core/pubsub/pubsub.h"
#include "core/server/connection.h"
#include "core/server/info_writer.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

constexpr unsigned kTicksPerPulse = 10;

// Replicas behind one gateway may share an address, and copies of one directory share an id.
bool IsSameReplica(const ReplicaState& one, const ReplicaState& other) {
  return one.host == other.host && one.port == other.port && one.store == other.store && one.store != "0";
}

}  // namespace

Downlinks::Downlinks(Server& server)
    : server_(server),
      replica_thread_(server.engine(), "cairn-replicas", HelperThread::Manner::kPrompt),
      backup_thread_(server.engine(), "cairn-backups", HelperThread::Manner::kModest) {
  server.feature<PubSub>().set_relay(
      [this](Worker& worker, const Directory::Topic& topic, std::string_view message) {
        // What is published on a replica stays there.
        if (!server_.follows_catalog())
          Relay(worker, {topic.space, topic.kind == kShardChannel, /*hops=*/0, topic.name.size()}, topic.name,
                message);
      });
}

absl::Status Downlinks::Load(Transaction&) {
  const std::shared_ptr<const Config> config = server_.config();
  const std::lock_guard lock(mutex_);
  is_primary_ = !config->replication.primary;
  Recount(config->replication);
  return absl::OkStatus();
}

void Downlinks::Configure(const Config& config, const Config& old) {
  const std::lock_guard lock(mutex_);
  Recount(config.replication);
  if (config.replication.acks != old.replication.acks) ticks_ = 0;
}

void Downlinks::StopThreads() {
  replica_thread_.Stop();
  backup_thread_.Stop();
}

void Downlinks::StartReplica(Session& session, const LogPoint& position, ReplicaState state) {
  const auto on_begin = [this, has_data = position.run != 0, peer = session.client().peer.text](bool whole) {
    ++(whole ? whole_syncs_ : resumed_syncs_);
    if (whole && has_data) ++failed_resumptions_;
    LOG(INFO) << "The replica at " << peer << (whole ? " gets a snapshot" : " resumes from the log");
  };
  state.heard_at = session.worker().clock().Steady();
  server_.engine().storage()->retention().NoteReplication(session.store().now());
  const auto bulletins = std::make_shared<Bulletins>();
  Add(session, {.feed = Feed::Start(session, replica_thread_,
                                    [&](Snapshot::OnReady on_ready) {
                                      return MakeLogSource(server_.engine(),
                                                           {position, /*follows=*/true, on_begin, bulletins},
                                                           std::move(on_ready));
                                    }),
                .replica = std::move(state),
                .bulletins = bulletins});
}

void Downlinks::StartBackup(Session& session, const LogPoint& position) {
  Add(session, {Feed::Start(session, backup_thread_, [&](Snapshot::OnReady on_ready) {
        return MakeLogSource(server_.engine(), {position}, std::move(on_ready));
      })});
}

void Downlinks::StartExport(Session& session, RdbRequest request) {
  const Config& config = session.worker().config();
  request.spool_path = config.Locate(fmt::format("export-{}.new", session.id()));
  request.options.file = {.compresses = config.compresses_rdb, .syncs = false};
  Add(session, {.feed = Feed::Start(session, backup_thread_,
                                    [&](Snapshot::OnReady on_ready) {
                                      return MakeRdbSource(server_.engine(), request, std::move(on_ready));
                                    }),
                .in_frames = request.in_frames});
}

void Downlinks::Add(Session& session, Link link) {
  link.worker = session.worker().index();
  const std::lock_guard lock(mutex_);
  link.feed->Tick(link.in_frames ? Pulse(session.worker().config().replication) : "", io::Duration::max());
  // A replica that comes back before its old link is seen to be dead must not count twice.
  std::erase_if(links_, [&](const auto& old) {
    if (!link.replica || !old.second.replica || !IsSameReplica(*link.replica, *old.second.replica))
      return false;
    server_.PostTo(old.second.worker, old.first, [](Connection& connection) { connection.Close(); });
    return true;
  });
  links_[session.id()] = std::move(link);
  Recount(session.worker().config().replication);
}

void Downlinks::End(Session& session) {
  if (!session.In(Mode::kReplica)) return;
  session.on_sent = nullptr;
  session.CloseAfterReply();
  const std::lock_guard lock(mutex_);
  const auto link = links_.extract(session.id());
  LOG_IF(INFO, link && link.mapped().replica)
      << "The replica at " << session.client().peer.text << " has gone";
  Recount(session.worker().config().replication);
}

void Downlinks::OnLogProgress() {
  if (!has_links_.load()) return;
  const auto feeds = feeds_.Get();
  for (const std::shared_ptr<Feed>& feed : *feeds) feed->OnLogProgress();
}

void Downlinks::Relay(Worker& worker, const Frame::Envelope& envelope, std::string_view channel,
                      std::string_view message) {
  if (!has_links_.load()) return;
  const Journal& journal = worker.transaction().journal();
  const GroupNumber after =
      std::max({journal.last_change_group(), journal.needed_group(), server_.engine().log()->acknowledged()});
  const auto body =
      std::make_shared<const std::string>(fmt::format("{}{}{}", io::BytesOf(envelope), channel, message));
  const std::lock_guard lock(mutex_);
  for (const auto& [client, link] : links_) {
    if (!link.bulletins) continue;
    link.bulletins->Add(after, body);
    link.feed->OnLogProgress();
  }
}

void Downlinks::Acknowledge(Session& session, const ReplicaState& told) {
  const std::lock_guard lock(mutex_);
  const auto link = links_.find(session.id());
  if (link == links_.end() || !link->second.replica) return;
  ReplicaState& replica = *link->second.replica;
  replica.online = told.applied > 0;
  replica.offset = told.offset;
  replica.applied = told.applied;
  replica.durable = told.durable;
  replica.heard_at = session.worker().clock().Steady();
  Recount(session.worker().config().replication);
}

std::vector<ReplicaState> Downlinks::Replicas() const {
  const std::lock_guard lock(mutex_);
  std::vector<ReplicaState> replicas;
  for (const auto& [client, link] : links_) {
    if (link.replica) replicas.push_back(*link.replica);
  }
  return replicas;
}

void Downlinks::Recount(const ReplicationConfig& config) {
  auto feeds = std::make_shared<std::vector<std::shared_ptr<Feed>>>();
  std::vector<GroupNumber> durable;
  int64_t prompt = 0;
  const io::Duration now = server_.engine().clock().Steady();
  for (const auto& [client, link] : links_) {
    if (link.replica) feeds->push_back(link.feed);
    if (!link.replica || !link.replica->online) continue;
    durable.push_back(link.replica->durable);
    if (link.replica->IsPrompt(now, config)) ++prompt;
  }
  const bool has_links = !feeds->empty();
  std::shared_ptr<const std::vector<std::shared_ptr<Feed>>> swapped = std::move(feeds);
  feeds_.Update([&](auto& current) { current.swap(swapped); });
  has_links_ = has_links;

  const auto acks = static_cast<size_t>(config.acks);
  server_.set_lacks_replicas(
      is_primary_ && (durable.size() < acks || (config.max_lag_seconds > 0 && prompt < config.min_replicas)));
  persistence::LogWriter* const log = server_.engine().log();
  if (!is_primary_ || log == nullptr) return;
  if (acks == 0) return server_.SetReplicated(Server::kEveryGroup);
  if (server_.replicated() == Server::kEveryGroup) server_.SetReplicated(log->acknowledged());
  if (durable.size() < acks) return;
  std::sort(durable.rbegin(), durable.rend());
  server_.SetReplicated(std::max(server_.replicated(), durable[acks - 1]));
}

std::string Downlinks::Pulse(const ReplicationConfig& config) {
  resp::Reply out;
  Frame{Frame::Kind::kPulse, io::BytesOf(config.acks > 0)}.WriteTo(out);
  return out.output().ToString();
}

void Downlinks::Tick(Worker& worker) {
  const ReplicationConfig& config = worker.config().replication;
  const io::Duration now = worker.clock().Steady();
  const std::lock_guard lock(mutex_);
  if (links_.empty() && config.acks == 0) return;
  Recount(config);
  if (ticks_++ % kTicksPerPulse == 0) {
    const std::chrono::seconds patience(config.timeout_seconds);
    for (const auto& [client, link] : links_) {
      link.feed->Tick(link.in_frames ? Pulse(config) : "", patience);
      if (!link.replica) continue;
      server_.engine().storage()->retention().NoteReplication(worker.clock().UnixMillis());
      if (now - link.replica->heard_at > patience)
        server_.PostTo(link.worker, client, [](Connection& connection) { connection.Close(); });
    }
  }
  if (server_.replicated() == Server::kEveryGroup || !is_primary_) return history_.clear();
  history_.emplace_back(now, server_.engine().log()->acknowledged());
  GroupNumber overdue = 0;
  for (; now - history_.front().first >= std::chrono::milliseconds(config.acks_timeout_millis);
       history_.pop_front()) {
    overdue = history_.front().second;
  }
  if (overdue <= server_.replicated()) return;
  FailRepliesUpTo(overdue, fmt::format("NOREPLICAS {} replicas did not have the data on disk within {} ms; a "
                                       "write may or may not have taken effect",
                                       config.acks, config.acks_timeout_millis));
}

void Downlinks::FailRepliesUpTo(GroupNumber group, const std::string& error,
                                const std::function<void()>& then) {
  for (size_t i = 0; i < server_.worker_count(); ++i) {
    Worker& worker = server_.worker(i);
    worker.loop().Post([&worker, group, error, then] {
      const GroupNumber replicated = worker.server().replicated();
      worker.ForEachConnection(
          [&](Connection& connection) { connection.FailReplies(replicated, group, error); });
      if (then) then();
    });
  }
}

void Downlinks::BecomeReplica() {
  {
    const std::lock_guard lock(mutex_);
    is_primary_ = false;
    Recount(server_.config()->replication);
  }
  if (server_.replicated() == Server::kEveryGroup) return;
  const auto unfailed = std::make_shared<std::atomic<size_t>>(server_.worker_count());
  FailRepliesUpTo(Server::kEveryGroup,
                  "NOREPLICAS this server became a replica first; a write may or may not have taken effect",
                  [this, unfailed] {
                    if (--*unfailed > 0) return;
                    const std::lock_guard lock(mutex_);
                    if (!is_primary_) server_.SetReplicated(Server::kEveryGroup);
                  });
}

void Downlinks::BecomePrimary(GroupNumber last) {
  const std::lock_guard lock(mutex_);
  is_primary_ = true;
  if (server_.config()->replication.acks > 0 && server_.replicated() == Server::kEveryGroup)
    server_.SetReplicated(last);
  Recount(server_.config()->replication);
}

void Downlinks::AddInfo(Session& session, InfoWriter& info) {
  if (session.In(Mode::kConfined) || !info.Section("Stats")) return;
  info.Add("sync_full", whole_syncs_.load());
  info.Add("sync_partial_ok", resumed_syncs_.load());
  info.Add("sync_partial_err", failed_resumptions_.load());
}

}  // namespace cairn
