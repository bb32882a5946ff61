// How the dispatcher ends a command that needs more than its locks released: one that is refused, fails,
// must run again, blocks, is observed or has news to tell.
#include <fmt/core.h>
#include <glog/logging.h>

#include "core/engine/expirer.h"
#include "core/server/dispatcher.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {

void Dispatcher::Refund(int64_t writes) {
  if (writes == 0 || !transaction_.holds_quota() || !transaction_.space().quota()->rate) return;
  transaction_.space().quota()->rate->Give(worker_.index(), writes);
}

Dispatcher::Outcome Dispatcher::Abandon(const Request& request, const Needs& needs, Reply::Mark start,
                                        Reply& reply, Outcome outcome) {
  reply.Rewind(start);
  worker_.stats().commands[request.command->id].calls.Add(-1);
  transaction_.block_request().reset();
  Refund(needs.writes);
  FinishBackgroundWork();
  return outcome;
}

Dispatcher::Outcome Dispatcher::Conclude(Session& session, const Request& request, const Needs& needs,
                                         Status status, Status committed, Reply::Mark start, Reply& reply) {
  std::optional<BlockRequest> block = std::exchange(transaction_.block_request(), std::nullopt);
  if (!committed.ok()) {
    const std::string refusal(committed.error().text());
    const Transaction::Refusal cause = transaction_.refusal();
    if (request.command == exec_) session.Select(session.space(), session.queued().db);
    Abandon(request, needs, start, reply, Outcome::kDone);
    // Keys that have expired hold no room.
    const bool reclaimed = Expirer::Reclaim(worker_.workplace(), *session.space());
    transaction_.Select(*session.space(), session.db());
    if (reclaimed && !request.command->Has(command_flag::kRunsCommands)) return Outcome::kTryLater;
    if (cause == Transaction::Refusal::kKeys) ++session.space()->refusals().keys;
    if (cause == Transaction::Refusal::kBytes) ++session.space()->refusals().bytes;
    Refuse(request, Error::Format("{}", refusal), reply);
    return Outcome::kDone;
  }
  if (reply.overflowed()) status = kReplyTooLarge;
  if (!status.ok()) {
    Fail(request, status.error(), start, reply);
  } else if (block) {
    reply.Rewind(start);
    worker_.blocking().Block(session, request, *block);
    // It is counted and timed when it ends.
    worker_.stats().commands[request.command->id].calls.Add(-1);
    timer_.Skip(request);
  }
  if (observed_) Observe(session, request, Origin::kClient, status);
  transaction_.pager().set_may_miss(false);
  if (transaction_.has_news()) worker_.blocking().TellNews(&session);
  transaction_.locks().Release();
  transaction_.Select(*session.space(), session.db());
  return Outcome::kDone;
}

void Dispatcher::FinishBackgroundWork() {
  CHECK(transaction_.Commit().ok());
  if (transaction_.has_news()) {
    transaction_.pager().set_may_miss(false);
    worker_.blocking().TellNews(nullptr);
  }
  transaction_.locks().Release();
}

void Dispatcher::Refuse(const Request& request, const Error& error, Reply& reply) {
  if (!nested()) timer_.Skip(request);
  if (request.command != nullptr) worker_.stats().commands[request.command->id].rejected.Add();
  const bool names_a_limit = error.text().starts_with("QUOTA") || error.text().starts_with("RATELIMIT");
  if (request.command != exec_ || names_a_limit) return worker_.ReplyWithError(error.text(), reply);
  const std::string_view reason = error.text().substr(error.text().starts_with("ERR ") ? 4 : 0);
  worker_.ReplyWithError(fmt::format("EXECABORT Transaction discarded because of: {}", reason), reply);
}

void Dispatcher::Fail(const Request& request, const Error& error, Reply::Mark start, Reply& reply) {
  worker_.stats().commands[request.command->id].failed.Add();
  reply.Rewind(start);
  worker_.ReplyWithError(error.text(), reply);
}

void Dispatcher::Observe(Session& session, const Request& request, Origin origin, const Status& status) {
  for (Feature* feature : server_.features()) feature->Observe(session, request, origin, status);
}

}  // namespace cairn
