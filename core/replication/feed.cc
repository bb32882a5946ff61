#include "core/replication/feed.h"

#include "core/server/connection.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

using State = Source::State;

constexpr size_t kMaxUnsentBytes = 1 << 20;

}  // namespace

Feed::Feed(Session& session, HelperThread& thread)
    : server_(session.server()),
      thread_(thread),
      worker_(session.worker().index()),
      client_(session.id()),
      moved_at_(session.worker().clock().Steady()) {}

std::shared_ptr<Feed> Feed::Start(Session& session, HelperThread& thread, MakeSource make_source) {
  auto feed = std::make_shared<Feed>(session, thread);
  feed->source_ = make_source([weak = std::weak_ptr(feed)] {
    const std::shared_ptr<Feed> self = weak.lock();
    if (!self) return;
    self->Post([self](Connection& connection) {
      self->became_ready_ = true;
      self->Pump(connection);
    });
  });
  session.Set(Mode::kReplica, true);
  session.on_sent = [feed](Connection& connection) { feed->Pump(connection); };
  feed->Post(session.on_sent);
  return feed;
}

void Feed::Post(std::function<void(Connection&)> task) { server_.PostTo(worker_, client_, std::move(task)); }

void Feed::OnLogProgress() {
  if (awaits_log_.exchange(false))
    Post([self = shared_from_this()](Connection& connection) { self->Pump(connection); });
}

void Feed::Pump(Connection& connection) {
  if (producing_ || state_ == State::kEnded || connection.output_bytes() > kMaxUnsentBytes) return;
  if (state_ == State::kCaughtUp) {
    // Set before looking, so that progress from here on calls again.
    awaits_log_ = true;
    resp::Reply out;
    state_ = source_->ProduceFromMemory(out);
    connection.Send(std::move(out.output()));
  }
  if (state_ == State::kCaughtUp || (!std::exchange(became_ready_, false) && state_ == State::kNotReady))
    return;
  producing_ = true;
  thread_.Post([self = shared_from_this()] {
    const auto out = std::make_shared<resp::Reply>();
    absl::StatusOr<State> state = self->source_->Produce(*out);
    if (out->overflowed()) state = absl::OutOfRangeError("one transaction is larger than 1 GB");
    self->Post([self, out, state](Connection& connection) {
      self->Take(connection, std::move(out->output()), state);
    });
  });
}

void Feed::Take(Connection& connection, resp::Output output, const absl::StatusOr<State>& state) {
  producing_ = false;
  state_ = state.value_or(State::kEnded);
  if (!state.ok()) {
    LOG(WARNING) << "Cannot go on sending to " << connection.session().client().peer.text << ": "
                 << state.status().message();
    resp::Reply error;
    error.Error(fmt::format("ERR {}", std::string(state.status().message())));
    output = std::move(error.output());
  }
  connection.Send(std::move(output));
  state_ == State::kEnded ? connection.CloseAfterReplies() : Pump(connection);
}

void Feed::Tick(std::string pulse, io::Duration patience) {
  Post([self = shared_from_this(), pulse = std::move(pulse), patience](Connection& connection) {
    const io::Duration now = connection.session().worker().clock().Steady();
    const uint64_t sent = connection.session().activity.sent_bytes;
    if (std::exchange(self->sent_bytes_, sent) != sent || connection.output_bytes() == 0)
      self->moved_at_ = now;
    if (now - self->moved_at_ > patience) {
      LOG(WARNING) << "Dropping " << connection.session().client().peer.text
                   << ", which has taken nothing for repl-timeout";
      return connection.Close();
    }
    if (pulse.empty() || self->state_ == State::kEnded) return;
    resp::Reply out;
    out.Raw(pulse);
    connection.Send(std::move(out.output()));
  });
}

}  // namespace cairn
