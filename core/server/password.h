// Signing in with requirepass.
#pragma once

#include "core/server/server.h"
#include "core/server/session.h"

namespace cairn {

class Password final : public Feature, public Authenticator {
 public:
  explicit Password(Server& server) : server_(server) { server.set_authenticator(*this); }

  bool IsOpen() const override { return server_.config()->password.empty(); }
  Status Authenticate(Session& session, std::string_view user, std::string_view password) override {
    if (user != "default" || (!IsOpen() && password != server_.config()->password)) {
      return Error("WRONGPASS invalid username-password pair or user is disabled.");
    }
    session.Set(Mode::kUnauthenticated, false);
    return {};
  }

 private:
  Server& server_;
};

}  // namespace cairn
