// The clients that a session may know of, as their workers last showed them.
#pragma once

#include <memory>
#include <vector>

#include "core/server/server.h"
#include "core/server/session.h"

namespace cairn {

struct ClientView {
  std::shared_ptr<Client> client;
  ClientActivity activity;

  bool In(Mode mode) const { return (activity.modes & static_cast<uint32_t>(mode)) != 0; }
};

// An operator's connection is hidden from tenants even while it uses their namespace.
inline bool MaySee(const Session& session, const ClientView& view) {
  return !session.In(Mode::kConfined) ||
         (view.activity.space == session.space()->id() && view.In(Mode::kConfined));
}

// In order of id.
inline std::vector<ClientView> VisibleClients(Session& session) {
  session.PublishActivity();
  std::vector<ClientView> views;
  for (const std::shared_ptr<Client>& client : session.server().clients().All()) {
    ClientView view{client, client->activity.Get()};
    if (MaySee(session, view)) views.push_back(std::move(view));
  }
  return views;
}

}  // namespace cairn
