// What a store holds at one time, as a digest for each key. What has expired by then is left out.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "absl/status/statusor.h"

namespace cairn {
class Server;
}

namespace cairn::test {

// By keyspace and name. A key whose value cannot be read has no digest.
using State = std::map<std::pair<uint32_t, std::string>, std::optional<uint64_t>>;

// The keys in which they differ. One that cannot be read need only exist.
std::string Difference(const State& found, const State& expected);

class StateReader {
 public:
  enum class Versions : uint8_t { kIgnore, kCount };

  StateReader(Server& server, int64_t now_millis, Versions versions = Versions::kIgnore)
      : server_(server), now_(now_millis), versions_(versions) {}

  // Between the workers' turns. It fails if the store's own counts or trees disagree.
  absl::StatusOr<State> Read();

 private:
  Server& server_;
  const int64_t now_;
  const Versions versions_;
  // By keyspace, name and version, so that reading again costs only what has changed.
  std::map<std::tuple<const void*, std::string, uint64_t>, std::optional<uint64_t>> known_;
};

}  // namespace cairn::test
