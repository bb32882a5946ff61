#include "core/server/dispatcher.h"

#include "absl/cleanup/cleanup.h"
#include "core/engine/page_fetcher.h"
#include "core/server/lookahead.h"
#include "core/server/server.h"
#include "core/server/worker.h"
#include "core/store/key.h"

namespace cairn {
namespace {

using namespace command_flag;
using Outcome = Dispatcher::Outcome;

// After this many failures a command takes the token, and after more it queues for it.
constexpr unsigned kFailuresBeforeToken = 2;
constexpr unsigned kFailuresBeforeStarving = 8;
constexpr ptrdiff_t kLockPrefetchDistance = 3;

Error Damaged(const PageDamage& damage) {
  LOG_EVERY_N(ERROR, 1000) << damage.status.message();
  return Error("IOERR the stored value cannot be read; see the server's log");
}

bool NeedsPermit(const Session& session, const Request& request) {
  return session.In(Mode::kGuarded) ||
         (session.In(Mode::kConfined) && request.command->run.reaches_whole_server());
}

// A tenant's ordinary commands take the same short path as anyone's.
bool IsOnlyConfined(const Session& session, const Request& request) {
  return session.modes() == static_cast<uint32_t>(Mode::kConfined) && !NeedsPermit(session, request);
}

constexpr Error kReadOnlyReplica("READONLY You can't write against a read only replica.");

}  // namespace

Dispatcher::Dispatcher(Worker& worker, Transaction& transaction, bool stands_in)
    : worker_(worker),
      server_(worker.server()),
      commands_(server_.commands()),
      transaction_(transaction),
      exec_(commands_.Find("exec")),
      stands_in_(stands_in),
      timer_(worker, transaction) {}

[[gnu::always_inline]] inline Status Dispatcher::Invoke(Session* session, const Request& request,
                                                        Reply& reply) {
  const CommandInfo& command = *request.command;
  transaction_.Expect(command.first_key != 0 ? request.first_key() : HashedName());
  transaction_.set_counts_lookups(command.Has(kReadOnly));
  worker_.stats().commands[command.id].calls.Add();
  if (command.run.on_data() != nullptr) [[likely]] {
    return command.run.on_data()(command.ArgsOf(request.argv), transaction_, reply);
  }
  if (command.run.on_session() == nullptr || session == nullptr) {
    ReplyWithHelp(*command.parent, reply);
    return {};
  }
  if (!nested()) outermost_ = &command;
  const Status status = command.run.on_session()(command.ArgsOf(request.argv), *session, reply);
  transaction_.Select(*session->space(), session->db());
  return status;
}

[[gnu::always_inline]] inline bool Dispatcher::Lock(Session& session, const Request& request,
                                                    const Needs& needs) {
  LockSet& locks = transaction_.locks();
  if (!request.command->single_key) return LockSeveral(session, request, needs);
  if (!locks.shared()) return true;
  if (session.failed_locks == 0 && locks.TryLock(PartitionOf(request.key_hash))) [[likely]] {
    if (!locks.HoldsSpanningWaiters()) return true;
    locks.Release();
  }
  return LockSeveral(session, request, needs);
}

[[gnu::always_inline]] inline Status Dispatcher::Charge(int64_t writes) {
  Namespace& space = transaction_.space();
  Quota& quota = *space.quota();
  if (writes == 0) return {};
  if (quota.dropped) return Error("ERR this connection's namespace has been dropped");
  const int64_t wait = quota.rate ? quota.rate->Take(worker_.index(), writes, transaction_.now()) : 0;
  if (wait == 0) return {};
  ++space.refusals().rate;
  return Error::Format("RATELIMIT too many writes in this namespace; try again in {} ms", wait);
}

[[gnu::always_inline]] inline std::optional<Outcome> Dispatcher::Admit(Session& session,
                                                                       const Request& request,
                                                                       const Needs& needs, Reply& reply) {
  // Only under a lock is the role certain.
  if (IsPrimarysToChange(needs.flags)) {
    transaction_.locks().Release();
    Refuse(request, kReadOnlyReplica, reply);
    return Outcome::kDone;
  }
  if (transaction_.store().has_cold_values()) {
    const bool may_miss = !session.fetcher || session.fetcher->may_miss();
    bool misses = may_miss && Foresee(session, request);
    for (const OwnedRequest& queued : needs.queued) misses |= may_miss && Foresee(session, queued.request());
    if (misses) {
      session.fetcher->NoteMiss();
      transaction_.locks().Release();
      return Outcome::kAwaitsPages;
    }
    // Commands that run others have effects beyond the store, so they cannot be run twice.
    transaction_.pager().set_may_miss(may_miss && (needs.flags & kRunsCommands) == 0);
  }
  if ((needs.flags & (kWrite | kRunsCommands)) == 0 || !transaction_.holds_quota()) return std::nullopt;

  if (const Status paid = Charge(needs.writes); !paid.ok()) {
    transaction_.locks().Release();
    Refuse(request, paid.error(), reply);
    return Outcome::kDone;
  }
  script_has_paid_ = needs.writes > 0;
  const CommandInfo& command = *request.command;
  if (transaction_.space().quota()->caps_size() && !command.Has(kOnlyDeletes)) {
    const bool replaces_one_value = command.single_key && command.Has(kNameOnly);
    replaces_one_value ? transaction_.undo().EnableForOneValue() : transaction_.undo().Enable();
  }
  return std::nullopt;
}

[[gnu::always_inline]] inline Outcome Dispatcher::Execute(Session& session, const Request& request,
                                                          const Needs& needs, Reply& reply) {
  const bool may_write = (needs.flags & (kWrite | kRunsCommands)) != 0;
  if (may_write && gate_ != WriteGate::kOpen) [[unlikely]] {
    // One that has waited for its pages was admitted before, and they may be what fills the memory.
    const CommandFlags flags = session.fetcher && session.fetcher->has_missed() ? 0 : needs.flags;
    const bool may_grow =
        (flags & kDenyOom) != 0 || (flags & (kRunsCommands | kWide)) == (kRunsCommands | kWide);
    if (Gate() == WriteGate::kWait || (Gate() == WriteGate::kWaitToGrow && may_grow)) {
      return Outcome::kTryLater;
    }
    if (const Status room = CheckRoom(flags); !room.ok()) {
      Refuse(request, room.error(), reply);
      return Outcome::kDone;
    }
  }
  if (!Lock(session, request, needs)) [[unlikely]]
    return Outcome::kTryLater;
  if (transaction_.store().has_cold_values() || transaction_.store().is_replica() ||
      (may_write && transaction_.holds_quota())) {
    if (const std::optional<Outcome> stopped = Admit(session, request, needs, reply)) return *stopped;
  }

  const Reply::Mark start = reply.mark();
  Status status;
  try {
    status = Invoke(&session, request, reply);
  } catch (const PageMiss& miss) {
    for (const Address address : miss.wanted) FetcherOf(session).Fetch(address);
    FetcherOf(session).NoteMiss();
    return Abandon(request, needs, start, reply, Outcome::kAwaitsPages);
  } catch (const NeedsToken&) {
    session.failed_locks = kFailuresBeforeToken;
    return Abandon(request, needs, start, reply, Outcome::kTryLater);
  } catch (const NotYet&) {
    session.failed_locks = 0;
    return Abandon(request, needs, start, reply, Outcome::kTryLater);
  } catch (const PageDamage& damage) {
    status = Damaged(damage);
  }
  const Status committed = transaction_.Commit();
  if (!status.ok() || !committed.ok() || transaction_.has_news() || transaction_.block_request() ||
      reply.overflowed() || observed_) [[unlikely]] {
    return Conclude(session, request, needs, status, committed, start, reply);
  }
  transaction_.locks().Release();
  return Outcome::kDone;
}

bool Dispatcher::may_touch_store() const { return !server_.recovering(); }

Request Dispatcher::PrepareByRow(Argv argv) const {
  Request request;
  Prepare(commands_.ResolveByRow(argv), argv, request);
  return request;
}

bool Dispatcher::IsPrimarysToChange(CommandFlags flags) const {
  return transaction_.store().is_replica() && !transaction_.mirrors() &&
         ((flags & kWrite) != 0 || ((flags & kChangesCatalog) != 0 && server_.follows_catalog()));
}

Outcome Dispatcher::RunBatch(Session& session, std::span<const Request>& requests, size_t request_bytes,
                             Reply& reply, size_t reply_limit) {
  gate_.reset();
  batch_bytes_ = request_bytes + session.queued().bytes;
  screens_all_ = server_.screens_commands() || stands_in_;
  observed_ = false;
  transaction_.Select(*session.space(), session.db());
  transaction_.set_marks_use(true);
  transaction_.pager().set_may_miss(false);
  transaction_.pager().set_fetched(session.fetcher ? &session.fetcher->pages() : nullptr);

  Outcome outcome = Outcome::kDone;
  const Request* request = requests.data();
  const size_t earlier_reply_bytes = reply.output().size();
  size_t reply_bytes = earlier_reply_bytes;
  const bool shared = transaction_.locks().shared();
  Lookahead lookahead(session, transaction_.locks(), may_touch_store(), requests);
  timer_.BeginBatch(request, request_bytes);
  for (const Request* const end = request + requests.size(); request != end;) {
    // Not sooner, or another worker would often take the line back first.
    if (shared && end - request > kLockPrefetchDistance) {
      __builtin_prefetch(
          &transaction_.store().partition(PartitionOf(request[kLockPrefetchDistance].key_hash)), 1);
    }
    lookahead.Before(*request);
    const bool timed_alone = timer_.TimesAlone(*request);
    if (timed_alone) [[unlikely]]
      timer_.Share(request);
    if (request->valid && !screens_all_ && (session.modes() == 0 || IsOnlyConfined(session, *request)))
        [[likely]] {
      outcome = Execute(session, *request, Needs::Of(*request->command), reply);
    } else {
      outcome = RunScreened(session, *request, reply);
    }
    if (outcome != Outcome::kDone) [[unlikely]]
      break;
    session.failed_locks = 0;
    if (session.fetcher) [[unlikely]]
      session.fetcher->NoteProgress();
    const size_t before = std::exchange(reply_bytes, reply.output().size());
    if (timed_alone || reply_bytes > before + CommandTimer::kLargeBytes) [[unlikely]]
      timer_.Single(session, request);
    ++request;
    if (session.interrupted || reply_bytes > reply_limit) [[unlikely]]
      break;
  }
  timer_.Share(request);
  const size_t ran = request - requests.data();
  if (ran > 0 && request[-1].command != nullptr) session.activity.last_command = request[-1].command;
  session.activity.commands += ran;
  session.moves_pages = request_bytes + reply_bytes > earlier_reply_bytes + ran * Entry::kMaxInlineBytes;
  requests = requests.subspan(ran);
  if (outcome == Outcome::kAwaitsPages) FetchAhead(session, requests.subspan(1));
  transaction_.pager().set_may_miss(false);
  transaction_.pager().set_fetched(nullptr);
  transaction_.Expect({});
  transaction_.Select(*server_.default_namespace(), 0);
  return outcome;
}

[[gnu::noinline]] Outcome Dispatcher::RunScreened(Session& session, const Request& request, Reply& reply) {
  if (request.argv.empty()) return Outcome::kDone;
  const Reply::Mark start = reply.mark();
  const bool skips_reply = session.In(Mode::kSkipsReply);
  const bool in_multi = session.In(Mode::kInMulti);
  const bool is_exec = request.command == exec_;
  transaction_.set_marks_use(!session.In(Mode::kNoTouch));
  observed_ = session.In(Mode::kObserved) || server_.observed();

  Outcome outcome = Outcome::kDone;
  Status status = Screen(session, request);
  if (status.ok() && in_multi && !request.command->Has(kNotQueued)) {
    if (request.command->Has(kDenyOom) && Gate() == WriteGate::kWaitToGrow) {
      outcome = Outcome::kTryLater;
    } else {
      status = Enqueue(session, request, reply);
      timer_.Skip(request);
    }
  } else if (status.ok()) {
    Needs needs = Needs::Of(*request.command);
    if (is_exec && !session.queued().spoiled) needs.queued = session.queued().requests;
    for (const OwnedRequest& queued : needs.queued) needs.Add(*queued.request().command);
    outcome =
        MustWait(session, request, needs) ? Outcome::kTryLater : Execute(session, request, needs, reply);
  }
  if (!status.ok()) {
    Refuse(request, status.error(), reply);
    session.queued().spoiled = in_multi;
  }
  observed_ = false;
  transaction_.set_marks_use(true);
  if (outcome != Outcome::kDone) return outcome;

  if (is_exec && (in_multi || !status.ok())) session.EndMulti();
  if (!skips_reply && !session.In(Mode::kMuted)) return outcome;
  // CLIENT REPLY sees to its own reply, and what answers SUBSCRIBE and its like is a message.
  if (status.ok() && request.command->name == "client|reply") return outcome;
  session.Set(Mode::kSkipsReply, false);
  if (!status.ok() || in_multi || !request.command->Has(kPubSub) || !request.command->Has(kWhileSubscribed))
    reply.Rewind(start);
  return outcome;
}

Status Dispatcher::Screen(Session& session, const Request& request) {
  if (!request.valid) {
    if (IsWord(request.argv[0], "POST") || IsWord(request.argv[0], "HOST:")) {
      // A web page can make a browser send these, with commands in the body.
      LOG_EVERY_N(WARNING, 1000) << "Closing a connection that speaks HTTP, from "
                                 << session.client().peer.text;
      session.Set(Mode::kMuted, true);
      session.CloseAfterReply();
    }
    return CommandTable::Misfit(request.command, request.argv);
  }
  const CommandInfo& command = *request.command;
  if (session.In(Mode::kUnauthenticated) && !command.Has(kNoAuth))
    return Error("NOAUTH Authentication required.");
  if (session.In(Mode::kInMulti) && command.Has(kNoMulti))
    return Error("ERR Command not allowed inside a transaction");
  TRY(Permit(session, request, Origin::kClient));
  if (session.In(Mode::kSubscribed) && session.protocol() == resp::Protocol::kResp2 &&
      !command.Has(kWhileSubscribed)) {
    return Error::Format(
        "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in "
        "this context",
        command.name);
  }
  if (server_.loading() && !command.Has(kLoading))
    return Error("LOADING Redis is loading the dataset in memory");
  if (server_.screens_commands()) {
    for (Feature* feature : server_.features()) TRY(feature->Screen(session, request));
  }
  return {};
}

Status Dispatcher::Permit(Session& session, const Request& request, Origin origin) {
  if (!NeedsPermit(session, request)) return {};
  for (Feature* feature : server_.features()) TRY(feature->Permit(session, request, origin));
  return {};
}

bool Dispatcher::MustWait(Session& session, const Request& request, const Needs& needs) {
  if (stands_in_ && NeedsLocks(request, needs)) return true;
  return server_.screens_commands() &&
         std::any_of(server_.features().begin(), server_.features().end(),
                     [&](Feature* feature) { return feature->Holds(session, request, needs.flags); });
}

bool Dispatcher::NeedsLocks(const Request& request, const Needs& needs) {
  return request.command->has_keys() ||
         (needs.flags & (kWrite | kWide | kRunsCommands | kLocksAsItGoes)) != 0;
}

Status Dispatcher::Enqueue(Session& session, const Request& request, Reply& reply) {
  TRY(CheckRoom(request.command->flags));
  QueuedCommands& queued = session.queued();
  if (!queued.spoiled) {
    queued.bytes += queued.requests.emplace_back(request).bytes();
    if (queued.bytes > worker_.config().max_input_bytes) {
      queued.requests.clear();
      return Error("ERR the transaction is larger than client-query-buffer-limit");
    }
  }
  reply.Raw("+QUEUED\r\n");
  return {};
}

WriteGate Dispatcher::Gate() {
  if (stands_in_ || server_.recovering()) return WriteGate::kOpen;
  if (!gate_) {
    Namespace& space = transaction_.space();
    const Database db = transaction_.db();
    gate_ = server_.lacks_replicas() ? WriteGate::kNoReplicas
                                     : server_.engine().Gate(worker_.workplace(), batch_bytes_);
    transaction_.Select(space, db);
  }
  return *gate_;
}

Status Dispatcher::CheckRoom(CommandFlags flags) {
  if (IsPrimarysToChange(flags)) return kReadOnlyReplica;
  if (transaction_.mirrors() || (flags & (kWrite | kDenyOom)) == 0) return {};
  if (server_.lacks_replicas() && (flags & kWrite) != 0)
    return Error("NOREPLICAS Not enough good replicas to write.");
  if ((flags & kDenyOom) == 0) return {};
  switch (Gate()) {
    case WriteGate::kOutOfMemory: return Error("OOM command not allowed when used memory > 'maxmemory'.");
    case WriteGate::kDiskFull: return Error("DISKFULL command not allowed until there is room on the disk");
    default: return {};
  }
}

bool Dispatcher::LockSeveral(Session& session, const Request& request, const Needs& needs) {
  if (!NeedsLocks(request, needs)) return true;
  LockSet& locks = transaction_.locks();
  const bool needs_token = (needs.flags & kWide) != 0 || session.failed_locks >= kFailuresBeforeToken;
  if (!locks.shared()) return !needs_token || locks.TryTakeToken(/*starving=*/false);

  PartitionSet wanted;
  const auto want = [&](uint64_t hash) { wanted.Add(PartitionOf(hash)); };
  const auto want_keys = [&](const Request& part) {
    if (part.command->single_key) return want(part.key_hash);
    part.command->ForEachKey(
        part.argv, [&](size_t index, KeyFlags) { want(transaction_.store().Hash(part.argv[index]).hash); });
  };
  want_keys(request);
  for (const OwnedRequest& queued : needs.queued) want_keys(queued.request());
  if (request.command == exec_) {
    for (const Watches::Watched& watched : session.watches().keys()) want(watched.key.hash);
  }
  // Reading the namespace's quota needs some lock.
  if (wanted == PartitionSet()) wanted.Add(0);

  if (!needs_token && locks.TryLock(wanted) && !locks.HoldsSpanningWaiters()) return true;
  locks.Release();
  if (locks.TryTakeToken(session.failed_locks >= kFailuresBeforeStarving) && locks.TryLock(wanted))
    return true;
  locks.Release();
  ++session.failed_locks;
  return false;
}

Status Dispatcher::RunNested(Session& session, const Request& request, Origin origin, Reply& reply) {
  ++nesting_;
  const absl::Cleanup leave = [this] { --nesting_; };
  const CommandInfo& command = *request.command;
  Status status = Permit(session, request, origin);
  if (status.ok() && IsPrimarysToChange(command.flags)) status = kReadOnlyReplica;
  if (status.ok() && origin == Origin::kScript && command.Has(kWrite) && transaction_.holds_quota()) {
    // A script that has begun to write is not stopped half way. It leaves a debt instead.
    script_has_paid_ ? Refund(-1) : void(status = Charge(1));
    script_has_paid_ = status.ok();
  }
  if (!status.ok()) {
    Refuse(request, status.error(), reply);
    return {};
  }
  const Reply::Mark start = reply.mark();
  const std::optional<int64_t> began = timer_.BeginNested(request);
  try {
    status = Invoke(&session, request, reply);
  } catch (const PageDamage& damage) {
    status = Damaged(damage);
  }
  if (began) timer_.EndNested(session, request, *began);
  transaction_.block_request().reset();
  transaction_.Expect({});
  if (!status.ok()) Fail(request, status.error(), start, reply);
  if (observed_ || session.In(Mode::kObserved)) Observe(session, request, origin, status);
  return transaction_.AdmitBytes();
}

std::optional<BlockRequest> Dispatcher::RunBlocked(const BlockedCommand& blocked, Reply& reply) {
  const Request& request = blocked.command.request();
  transaction_.Select(*blocked.space, blocked.db);
  if (transaction_.holds_quota() && blocked.space->quota()->caps_size() &&
      !request.command->Has(kOnlyDeletes)) {
    transaction_.undo().Enable();
  }
  Status status;
  try {
    status = IsPrimarysToChange(request.command->flags) ? kNoLongerPrimary : Invoke(nullptr, request, reply);
  } catch (const PageDamage& damage) {
    status = Damaged(damage);
  }
  worker_.stats().commands[request.command->id].calls.Add(-1);
  transaction_.Expect({});
  if (const Status committed = transaction_.Commit(); !committed.ok()) status = committed;
  if (reply.overflowed()) status = kReplyTooLarge;
  if (!status.ok()) Fail(request, status.error(), Reply::Mark{}, reply);
  return std::exchange(transaction_.block_request(), std::nullopt);
}

}  // namespace cairn
