#include "core/server/session.h"

#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {

void Watches::Add(Interests& interests, KeyId key, Deadline deadline) {
  if (interests.AddWatch(key, watch_)) keys_.push_back({std::move(key), deadline});
}

void Watches::Clear(Interests& interests) {
  if (keys_.empty()) return;
  for (const Watched& watched : keys_) interests.RemoveWatch(watched.key, watch_);
  keys_ = {};
  watch_.broken = false;
}

bool Watches::Broken(Deadline now) const {
  return watch_.broken || std::any_of(keys_.begin(), keys_.end(),
                                      [&](const Watched& watched) { return watched.deadline < now; });
}

Session::Session(Worker& worker, std::shared_ptr<Client> client)
    : worker_(worker), client_(std::move(client)) {
  activity.last_active_millis = client_->connected_millis;
}

Server& Session::server() const { return worker_.server(); }
Transaction& Session::store() const { return worker_.transaction(); }

void Session::Select(std::shared_ptr<Namespace> space, Database db) {
  if (space_ && space != space_) {
    for (Feature* feature : server().features()) feature->Leave(*this);
  }
  space_ = std::move(space);
  db_ = db;
}

void Session::EndMulti() {
  Set(Mode::kInMulti, false);
  constexpr size_t kKeptRequests = 16;
  queued_.requests.capacity() > kKeptRequests ? void(queued_.requests = std::vector<OwnedRequest>())
                                              : queued_.requests.clear();
  queued_.bytes = 0;
  queued_.spoiled = false;
  watches_.Clear(store().store().interests());
}

void Session::Begin() {
  Select(server().default_namespace(), 0);
  protocol_ = resp::Protocol::kResp2;
  modes_ = 0;
  Set(Mode::kUnauthenticated, !server().authenticator().IsOpen());
  for (Feature* feature : server().features()) feature->Begin(*this);
}

void Session::End() {
  EndMulti();
  for (Feature* feature : server().features()) feature->End(*this);
  states_.clear();
}

void Session::PublishActivity() {
  activity.space = space_->id();
  activity.db = db_;
  activity.protocol = protocol_;
  activity.blocked = blocked != nullptr || awaited != nullptr;
  activity.modes = modes_;
  activity.queued_commands = In(Mode::kInMulti) ? static_cast<int64_t>(queued_.requests.size()) : -1;
  activity.queued_bytes = queued_.bytes;
  activity.watched_keys = watches_.keys().size();
  client_->activity.Update([&](ClientActivity& shown) { shown = activity; });
}

}  // namespace cairn
