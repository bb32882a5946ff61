// CLIENT PAUSE. Commands are screened only while a pause lasts. Any worker may call it.
#pragma once

#include <mutex>
#include <optional>

#include "core/server/feature.h"
#include "io/clock.h"

namespace cairn {

class Server;

class Pause final : public Feature {
 public:
  explicit Pause(Server& server) : server_(server) {}

  // A pause in progress can only become longer and stricter.
  void Extend(io::Duration until, bool holds_reads);
  void Lift();

  bool Holds(Session& session, const Request& request, CommandFlags flags) override;

 private:
  void LiftLocked();

  Server& server_;
  std::mutex mutex_;
  std::optional<io::Duration> until_;
  bool holds_reads_ = false;
};

}  // namespace cairn
