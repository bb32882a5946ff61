#include "core/server/connection.h"

#include "core/engine/page_fetcher.h"
#include "core/server/server.h"
#include "core/server/worker.h"
#include "io/tls_stream.h"

namespace cairn {
namespace {

using Parsed = resp::RequestParser::Outcome;

constexpr size_t kCommandsPerTurn = 2 * Scratch::kBatch;
// Commands stop while this much waits to be sent.
constexpr size_t kMaxPendingOutput = 256 << 10;
// Receiving pauses while this much input waits only for its turn.
constexpr size_t kMaxRunnableInput = 64 << 10;
// Enough for the short arguments that follow the one that a receive buffer ended in.
constexpr size_t kLikelyRest = 256;
constexpr size_t kGrowthOfRequest = 8;
// CLIENT LIST shows a backlog from this size on.
constexpr size_t kLeastShownOutput = 64 << 10;

}  // namespace

Connection::Connection(Worker& worker, io::Socket socket, std::shared_ptr<Client> client)
    : worker_(worker), session_(worker, std::move(client)), stream_(Attach(std::move(socket))) {
  session_.Begin();
  session_.PublishActivity();
}

io::Stream& Connection::Attach(io::Socket socket) {
  if (session_.client().transport == Transport::kPlain)
    return worker_.loop().Attach(std::move(socket), *this);
  const auto on_handshake = [this](const absl::Status& status, const io::TlsSession& tls) {
    // A port check that only connects is no news.
    LOG_IF_EVERY_N(WARNING, absl::IsUnavailable(status), 100)
        << "The TLS handshake with " << session_.client().peer.text << " failed: " << status.message();
    worker_.BeginWork();
    if (!status.ok() || worker_.config().tls.user_from == TlsConfig::UserFrom::kNothing) return;
    if (const std::string name = tls.PeerName(); !name.empty())
      worker_.server().authenticator().Vouch(session_, name);
    session_.PublishActivity();
  };
  tls_ =
      io::AttachTls(worker_.loop(), std::move(socket), *this, *worker_.config().tls.incoming, on_handshake);
  return *tls_;
}

bool Connection::CanRun() const {
  return !session_.interrupted && !parked && !serving_ && !closed_ &&
         (output_.bytes() < kMaxPendingOutput || session_.on_sent) &&
         !(session_.fetcher && session_.fetcher->waiting()) && !worker_.stopping();
}

void Connection::OnReceive(std::string_view bytes) {
  session_.activity.received_bytes += bytes.size();
  worker_.stats().received_bytes.Add(bytes.size());
  if (serving_) [[unlikely]]
    return arrived_meanwhile_.Append(bytes);
  if (session_.closing) return;
  if (!input_.empty() && !has_whole_request_) bytes = Complete(bytes);
  has_whole_request_ |= !bytes.empty();
  Keep(input_.empty() && !bytes.empty() && CanRun() ? Serve(bytes) : bytes);
  Settle();
}

std::string_view Connection::Complete(std::string_view bytes) {
  const size_t kept = input_.size() - input_start_;
  const size_t missing = std::max(parser_.least_size(), kept) - kept;
  const std::string_view taken = bytes.substr(0, missing + kLikelyRest);
  // A large request moves seldom, yet gets room only in proportion to what has come.
  if (input_.capacity() - input_.size() < taken.size())
    input_.Reserve(std::max(taken.size(), std::min(missing + kLikelyRest, kGrowthOfRequest * input_.size())));
  input_.Append(taken);
  if (taken.size() < missing) {
    incomplete_ = true;
    session_.activity.last_active_millis = worker_.clock().UnixMillis();
    session_.activity.input_bytes = kept + taken.size();
    session_.PublishActivity();
    return {};
  }
  has_whole_request_ = true;
  if (!CanRun()) return bytes.substr(taken.size());

  const size_t left = Serve(input_.view().substr(input_start_)).size();
  if (left > taken.size()) {
    input_start_ = input_.size() - left;
    return bytes.substr(taken.size());
  }
  input_ = {};
  input_start_ = 0;
  return bytes.substr(taken.size() - left);
}

void Connection::Keep(std::string_view bytes) {
  if (!bytes.empty()) input_.Append(bytes);
  if (arrived_meanwhile_.empty()) [[likely]]
    return;
  input_.Append(std::exchange(arrived_meanwhile_, {}).view());
  has_whole_request_ = true;
}

void Connection::Run() {
  if (session_.awaited && !closed_ && !serving_) {
    Reply reply(session_.protocol());
    if (!session_.awaited(reply)) return worker_.Park(*this);
    session_.awaited = nullptr;
    session_.interrupted = session_.closing;
    Enqueue(reply, awaited_group_);
    session_.PublishActivity();
  }
  if (CanRun() && has_whole_request_) {
    input_start_ = input_.size() - Serve(input_.view().substr(input_start_)).size();
    // Moving the rest down only once most has gone keeps a long backlog linear.
    if (input_start_ > input_.size() / 2) {
      io::ByteBuffer rest;
      rest.Append(input_.view().substr(std::exchange(input_start_, 0)));
      input_ = std::move(rest);
    }
    Keep({});
  }
  Settle();
}

void Connection::Resume() { worker_.Schedule(*this); }

std::string_view Connection::Serve(std::string_view input) {
  if (std::exchange(turn_, worker_.turn()) != worker_.turn()) share_ = kCommandsPerTurn;
  if (session_.In(Mode::kSubscribed) || session_.In(Mode::kTracking)) [[unlikely]] {
    for (Feature* feature : worker_.server().features()) feature->CatchUp(session_);
    if (closed_) return {};
  }
  std::unique_ptr<Scratch> scratch = worker_.TakeScratch();
  Reply reply(session_.protocol());
  reply.output() = worker_.outputs().Take();
  Transaction& transaction = worker_.transaction();
  worker_.BeginWork();
  session_.activity.last_active_millis = transaction.now();
  session_.activity.paused = false;

  serving_ = true;
  while (share_ > 0 && !session_.closing && ServeBatch(input, *scratch, reply)) {
  }
  serving_ = false;

  if (session_.fetcher && !session_.fetcher->waiting() && (!has_whole_request_ || parked))
    session_.fetcher.reset();
  worker_.GiveBack(std::move(scratch));
  const GroupNumber group = std::max(transaction.journal().TakeNeededGroup(), own_messages_group_);
  if (session_.awaited) awaited_group_ = group;
  Enqueue(reply, group);
  worker_.RunDeferred();
  session_.activity.input_bytes = input.size();
  session_.PublishActivity();
  return session_.closing ? std::string_view() : input;
}

bool Connection::ServeBatch(std::string_view& input, Scratch& scratch, Reply& reply) {
  // Until it has authenticated, each command may change the limits for the next.
  const resp::RequestLimits limits{.max_bulk = static_cast<int64_t>(worker_.config().max_bulk_bytes),
                                   .authenticated = !session_.In(Mode::kUnauthenticated)};
  const size_t most = limits.authenticated ? std::min(share_, Scratch::kBatch) : 1;
  const Parsed parsed = scratch.Fill(input, most, parser_, limits, worker_.dispatcher(), session_);

  std::span<const Request> requests = scratch.requests();
  const size_t reply_limit = kMaxPendingOutput - std::min(output_.bytes(), kMaxPendingOutput);
  const Dispatcher::Outcome outcome = worker_.dispatcher().RunBatch(
      session_, requests, scratch.StartOf(requests.size()) - input.data(), reply, reply_limit);
  const size_t ran = scratch.requests().size() - requests.size();
  share_ -= ran;
  input.remove_prefix(scratch.StartOf(ran) - input.data());

  if (!own_messages_.empty()) [[unlikely]] {
    reply.Raw(std::exchange(own_messages_, {}));
    session_.interrupted = session_.closing || session_.blocked || session_.awaited;
  }
  if (!requests.empty() || session_.interrupted) {
    parser_.Reset();
    incomplete_ = false;
    if (outcome == Dispatcher::Outcome::kTryLater || session_.awaited) worker_.Park(*this);
    return false;
  }
  if (parsed == Parsed::kMalformed) {
    worker_.ReplyWithError("ERR Protocol error: " + parser_.error(), reply);
    session_.CloseAfterReply();
  }
  incomplete_ = parsed == Parsed::kIncomplete && ran == 0;
  has_whole_request_ = parsed == Parsed::kRequest && !input.empty();
  return has_whole_request_ && reply.output().size() <= reply_limit && !closed_;
}

void Connection::Enqueue(Reply& reply, GroupNumber group) {
  if (reply.output().empty()) return worker_.outputs().Give(std::move(reply.output()));
  output_.Push(std::move(reply.output()), group);
}

bool Connection::HasRoomFor(size_t bytes) {
  const OutputLimit& limit =
      worker_.config().output_limits[session_.In(Mode::kSubscribed) ? kSubscriber : kNormalClient];
  bytes += output_.bytes() + own_messages_.size();
  if (limit.hard_bytes != 0 && bytes >= limit.hard_bytes) return false;
  if (limit.soft_bytes == 0 || bytes < limit.soft_bytes) {
    over_soft_limit_since_.reset();
    return true;
  }
  const io::Duration now = worker_.clock().Steady();
  if (!over_soft_limit_since_) over_soft_limit_since_ = now;
  return now - *over_soft_limit_since_ <= std::chrono::seconds(limit.soft_seconds);
}

void Connection::Deliver(std::string_view bytes, GroupNumber group) {
  if (closed_ || session_.closing) return;
  if (!HasRoomFor(bytes.size())) {
    LOG(WARNING) << "Closing the client at " << session_.client().peer.text
                 << ": it passed client-output-buffer-limit";
    worker_.stats().output_limit_closures.Add();
    return Close();
  }
  if (serving_) {
    // Replies that are still being written come first.
    own_messages_.append(bytes);
    own_messages_group_ = std::max(own_messages_group_, group);
    session_.interrupted = true;
    return;
  }
  // A blocked command that has been served is answered before what it caused.
  TakeServedReply();
  output_.Append(bytes, group, worker_.outputs());
  worker_.Schedule(*this);
}

void Connection::Send(resp::Output output) {
  if (output.empty() || closed_) return;
  output_.Push(std::move(output), 0);
  Flush();
}

void Connection::FailReplies(GroupNumber released, GroupNumber overdue, std::string_view error) {
  TakeServedReply();
  if (!output_.DropWaiting(released, overdue)) return;
  Reply reply(session_.protocol());
  worker_.ReplyWithError(error, reply);
  Enqueue(reply, 0);
  CloseAfterReplies();
}

// Decides what the connection waits for next.
void Connection::Settle() {
  if (closed_) return;
  Flush();
  if (serving_) return;
  if (output_.bytes() >= kLeastShownOutput || session_.activity.output_bytes != 0) [[unlikely]] {
    session_.activity.output_bytes = output_.bytes();
    session_.activity.output_chunks = output_.chunks();
    session_.PublishActivity();
  }
  has_whole_request_ &= !input_.empty();
  const bool runnable = has_whole_request_ && CanRun();
  if (runnable) worker_.Schedule(*this);
  if (input_.empty() && receiving_ && !ended_ && !session_.closing) [[likely]]
    return;

  const size_t backlog = input_.size() - input_start_;
  if (backlog > worker_.config().max_input_bytes) {
    LOG(WARNING) << "Closing the client at " << session_.client().peer.text
                 << ": it passed client-query-buffer-limit";
    worker_.stats().input_limit_closures.Add();
    return Close();
  }
  const bool finished =
      session_.closing || (ended_ && (session_.blocked || (!has_whole_request_ && !session_.awaited)));
  if (finished && session_.blocked && session_.blocked->Claim(Waiter::State::kDone)) {
    worker_.blocking().Forget(session_);
    session_.CloseAfterReply();
  }
  if (finished && output_.empty() && !session_.blocked) return Close();
  // A client that is held up by its own unread replies, or by a blocked command, is still read from.
  const bool waits_for_server =
      runnable || parked || (session_.fetcher && session_.fetcher->waiting()) || held;
  const bool receiving = !(waits_for_server && backlog > kMaxRunnableInput && !incomplete_);
  if (std::exchange(receiving_, receiving) != receiving) stream_.SetReceiving(receiving);
}

void Connection::Flush() {
  if (sending_ || output_.empty() || closed_) return;
  std::array<iovec, io::Stream::kMaxPieces> pieces;
  const size_t count = output_.Gather(worker_.acknowledged(), pieces);
  if (count == 0) return worker_.Hold(*this, output_.needed_group());
  sending_ = true;
  stream_.Send({pieces.data(), count});
}

void Connection::OnSent(size_t bytes) {
  sending_ = false;
  if (bytes == 0) return Close();
  session_.activity.sent_bytes += bytes;
  worker_.stats().sent_bytes.Add(bytes);
  output_.Sent(bytes, worker_.outputs());
  if (session_.on_sent) [[unlikely]]
    session_.on_sent(*this);
  Settle();
}

void Connection::OnEnd() {
  ended_ = true;
  Settle();
}

bool Connection::Unblock(std::optional<std::string_view> error) {
  if (!session_.blocked || !session_.blocked->Claim(Waiter::State::kDone)) return false;
  if (error) worker_.stats().commands[session_.blocked->command.request().command->id].failed.Add();
  Reply reply(session_.protocol());
  error ? worker_.ReplyWithError(*error, reply) : reply.NullArray();
  session_.blocked->reply.swap(reply.output());
  TakeServedReply();
  return true;
}

void Connection::RefuseBlockedIfForbidden() {
  if (!session_.blocked) return;
  const Request& request = session_.blocked->command.request();
  const Status permitted = worker_.dispatcher().Permit(session_, request, Origin::kClient);
  if (permitted.ok() || !session_.blocked->Claim(Waiter::State::kDone)) return;
  worker_.stats().commands[request.command->id].rejected.Add();
  Reply reply(session_.protocol());
  worker_.ReplyWithError(permitted.error().text(), reply);
  session_.blocked->reply.swap(reply.output());
  EndBlocked();
}

void Connection::TakeServedReply() {
  if (!session_.blocked || session_.blocked->state != Waiter::State::kDone) return;
  const Request& request = session_.blocked->command.request();
  worker_.stats().commands[request.command->id].calls.Add();
  worker_.dispatcher().timer().RecordAlone(session_, request, session_.blocked->micros);
  EndBlocked();
}

void Connection::EndBlocked() {
  if (!session_.In(Mode::kMuted))
    output_.Push(std::move(session_.blocked->reply), session_.blocked->needed_group);
  worker_.blocking().Forget(session_);
  session_.interrupted = session_.closing;
  session_.activity.last_active_millis = worker_.clock().UnixMillis();
  session_.PublishActivity();
  worker_.Schedule(*this);
}

void Connection::CloseAfterReplies() {
  session_.CloseAfterReply();
  worker_.Schedule(*this);
}

void Connection::Close() {
  if (std::exchange(closed_, true)) return;
  session_.CloseAfterReply();
  if (session_.blocked) {
    session_.blocked->Claim(Waiter::State::kDone);
    worker_.blocking().Forget(session_);
  }
  worker_.server().clients().Remove(session_.id());
  stream_.Close();
}

void Connection::OnClosed() { worker_.Release(*this); }

}  // namespace cairn
