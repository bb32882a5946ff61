// A request that has been parsed and looked up.
#pragma once

#include "core/commands/command_table.h"
#include "core/store/hash.h"

namespace cairn {

struct Request {
  const CommandInfo* command = nullptr;  // Null if there is no such command.
  Argv argv;
  uint64_t key_hash = 0;  // Of the command's first_key, if it has one and the request is valid.
  bool valid = false;     // The command exists and accepts this many arguments.

  HashedName first_key() const { return {argv[command->first_key], key_hash}; }
};

// One that outlives its receive buffer. Moving it keeps request() valid.
class OwnedRequest {
 public:
  explicit OwnedRequest(const Request& request);
  OwnedRequest(OwnedRequest&&) = default;
  OwnedRequest& operator=(OwnedRequest&&) = default;

  const Request& request() const { return request_; }
  size_t bytes() const { return bytes_; }

 private:
  std::unique_ptr<char[]> block_;  // The views, then their bytes.
  size_t bytes_ = 0;
  Request request_;
};

}  // namespace cairn
