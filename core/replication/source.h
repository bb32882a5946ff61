// What a feed sends, made a piece at a time on a helper thread, where it may block.
#pragma once

#include <memory>
#include <string>

#include "core/migration/rdb_export.h"
#include "core/replication/bulletins.h"
#include "core/replication/frame.h"

namespace cairn {

class Source {
 public:
  enum class State : uint8_t {
    kHasMore,
    kNotReady,  // Until it calls what it was given for that.
    kCaughtUp,  // The log's next group has not been acknowledged, or is in memory.
    kEnded,
  };

  virtual ~Source() = default;

  virtual absl::StatusOr<State> Produce(resp::Reply& out) = 0;
  // After kCaughtUp the worker may call this in its place, and it never blocks.
  virtual State ProduceFromMemory(resp::Reply&) { return State::kHasMore; }
};

struct LogRequest {
  LogPoint position;     // That the receiver has. Its run is 0 if it has none.
  bool follows = false;  // Otherwise it ends at the latest group.
  std::function<void(bool whole)> on_begin;
  std::shared_ptr<Bulletins> bulletins;  // Sent among the groups, if it is not null.
};

// A snapshot unless the log leads on from the position, and then the log's groups.
std::unique_ptr<Source> MakeLogSource(Engine& engine, LogRequest request, Snapshot::OnReady on_ready);

struct RdbRequest {
  RdbExport::Options options;
  std::string spool_path;
  bool in_frames = false;  // Otherwise it is sent as Redis sends it to a replica.
};

std::unique_ptr<Source> MakeRdbSource(Engine& engine, RdbRequest request, Snapshot::OnReady on_ready);

}  // namespace cairn
