#include "core/pubsub/courier.h"

#include <iterator>

#include "core/server/connection.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

constexpr size_t kFullLetterBytes = 32 << 10;

}  // namespace

Courier::Courier(Server& server) : server_(server), desks_(server.worker_count()) {
  for (Desk& desk : desks_) desk.outboxes.resize(desks_.size());
}

Courier::Letters& Courier::Outbox(Worker& from, size_t to) {
  Desk& desk = desks_[from.index()];
  if (!std::exchange(desk.has_outgoing, true)) from.Defer([this, &from] { Exchange(from); });
  return desk.outboxes[to];
}

void Courier::Send(Worker& from, const std::shared_ptr<Audience>& audience,
                   std::span<const std::string_view> words) {
  Letters& outbox = Outbox(from, audience->worker);
  if (outbox.empty() || outbox.back().audience != audience ||
      outbox.back().messages.size() > kFullLetterBytes) {
    outbox.push_back({.audience = audience});
  }
  Letter& letter = outbox.back();
  letter.group = std::max(letter.group, from.transaction().journal().needed_group());
  Reply& encoder = desks_[from.index()].encoder;
  encoder.Push(words.size());
  for (const std::string_view word : words) encoder.Bulk(word);
  // Only messages of near a gigabyte overflow.
  if (!encoder.overflowed()) {
    letter.starts.push_back(letter.messages.size());
    letter.messages += encoder.output().copied();
  }
  encoder.output().capacity() > kFullLetterBytes ? void(encoder = Reply()) : encoder.Rewind({});
}

void Courier::Send(Worker& from, size_t worker, ClientId client, Errand errand) {
  Outbox(from, worker)
      .push_back({.group = from.transaction().journal().needed_group(),
                  .client = client,
                  .errand = std::move(errand)});
}

void Courier::Dispatch(Worker& from) {
  for (size_t to = 0; to < desks_.size(); ++to) {
    Letters& outbox = desks_[from.index()].outboxes[to];
    if (outbox.empty()) continue;
    Desk& desk = desks_[to];
    bool was_told = false;
    {
      const std::lock_guard lock(desk.mutex);
      std::move(outbox.begin(), outbox.end(), std::back_inserter(desk.inbox));
      was_told = desk.has_incoming.exchange(true);
    }
    outbox.clear();
    if (was_told || to == from.index()) continue;
    Worker& owner = server_.worker(to);
    owner.loop().Post([this, &owner] { Exchange(owner); });
  }
}

void Courier::Exchange(Worker& worker) {
  Desk& desk = desks_[worker.index()];
  if (std::exchange(desk.has_outgoing, false)) Dispatch(worker);
  if (!desk.has_incoming) return;
  Letters letters;
  {
    const std::lock_guard lock(desk.mutex);
    letters.swap(desk.inbox);
    desk.has_incoming = false;
  }
  worker.RefreshConfig();
  for (Letter& letter : letters) Deliver(worker, letter);
}

void Courier::Deliver(Worker& worker, Letter& letter) {
  if (letter.errand) {
    if (Connection* const connection = worker.Find(letter.client)) letter.errand(*connection, letter.group);
    return;
  }
  std::string pushes;
  for (Connection* const member : letter.audience->members) {
    const bool resp3 = member->session().protocol() == resp::Protocol::kResp3;
    if (resp3 && pushes.empty()) {
      pushes = letter.messages;
      for (const size_t start : letter.starts) pushes[start] = '>';
    }
    member->Deliver(resp3 ? pushes : letter.messages, letter.group);
  }
}

}  // namespace cairn
