// Makes Redis's data the default namespace's: first an RDB file and commands out of sight, and once those
// are adopted, further commands in plain view. Every call is part of a mirror's step.
#pragma once

#include <optional>
#include <string_view>

#include "core/rdb/file_reader.h"
#include "core/server/session.h"
#include "resp/request_parser.h"

namespace cairn {

class RedisReplayer {
 public:
  explicit RedisReplayer(Worker& worker);

  // What follows goes to an empty namespace, until Adopt() puts that in the default one's place.
  void Stage();
  absl::Status Adopt();

  // Returns whether the file has more.
  absl::StatusOr<bool> ReadSome(rdb::FileReader& reader, const rdb::Input& in);

  // Runs the command, or the whole transaction, that `input` begins with, and removes it. Returns false if
  // it is not all there; the next call must then begin with the same bytes. A command that fails is an error.
  absl::StatusOr<bool> RunNext(std::string_view& input);
  // Whether a primary has asked for the offset since the last call.
  bool TakeAcknowledgementRequest() { return std::exchange(wants_acknowledgement_, false); }

  Database db() const { return session_.db(); }
  void Select(Database db) { session_.Select(session_.space(), db); }

 private:
  // Nothing if it is not all there.
  absl::StatusOr<std::optional<Argv>> Parse(std::string_view& input);
  absl::Status Run(Argv argv);

  Session session_;
  resp::RequestParser parser_;
  resp::ArgumentList arguments_;
  size_t in_transaction_ = 0;  // How much of the input is known to be inside one.
  bool wants_acknowledgement_ = false;
};

}  // namespace cairn
