// How a replica takes in what its primary sends after the handshake. It belongs to the first worker.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/migration/mirror.h"
#include "core/replication/frame.h"

namespace cairn {

class Intake {
 public:
  // How far the replica has come, in the primary's terms.
  struct Progress {
    uint64_t offset = 0;
    GroupNumber group = 0;  // Of a Cairn primary.

    bool operator==(const Progress&) const = default;
  };

  virtual ~Intake() = default;

  // Part of a mirror's step: applies some of `input`, and removes that. Returns whether it could do more at
  // once. kUnavailable asks for a new connection; after any other error, replication stops.
  virtual absl::StatusOr<bool> Take(std::string_view& input, Transaction& transaction) = 0;
  // What to tell the primary.
  virtual std::vector<std::string> Acknowledgement(const Progress& applied,
                                                   const Progress& durable) const = 0;

  // Whether the data is the primary's as of progress().
  bool synced() const { return synced_; }
  const Progress& progress() const { return progress_; }
  bool wants_syncs() const { return wants_syncs_; }
  // Whether the primary hears of every step, and whether it has asked to hear now.
  virtual bool acknowledges_each_step() const { return false; }
  virtual bool TakeAcknowledgementRequest() { return false; }

 protected:
  bool synced_ = false;
  Progress progress_;
  bool wants_syncs_ = false;
};

// `position` is that of the replica's data, and is kept up to date.
std::unique_ptr<Intake> MakeCairnIntake(Server& server, LogPoint& position);

// Where the replica is in the stream of a Redis or Valkey. The catalog holds it, and it changes with the
// data.
struct RedisPlace {
  static std::optional<RedisPlace> Load(Transaction& transaction);
  static void Forget(Transaction& transaction);
  void Save(Transaction& transaction) const;

  std::string history_id;
  uint64_t offset = 0;
  Database db = 0;
};

// With `whole`, an RDB file comes first.
std::unique_ptr<Intake> MakeRedisIntake(Worker& worker, RedisPlace place, bool whole);

// Takes a line without its end, passing over empty ones. Nothing until it is all there.
std::optional<std::string_view> TakeLine(std::string_view& input);

}  // namespace cairn
