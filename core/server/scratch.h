// A batch of parsed requests. Parsing it starts the cache misses that running it would wait for:
// first each key's bucket, then each entry. A worker has one, and lends it to a connection.
#pragma once

#include <array>
#include <span>

#include "core/server/dispatcher.h"
#include "resp/request_parser.h"

namespace cairn {

class Scratch {
 public:
  static constexpr size_t kBatch = 32;

  // Parses up to `most` requests from the start of `input`. Returns kRequest, or why it stopped sooner.
  resp::RequestParser::Outcome Fill(std::string_view input, size_t most, resp::RequestParser& parser,
                                    const resp::RequestLimits& limits, const Dispatcher& dispatcher,
                                    Session& session);

  std::span<const Request> requests() const { return {requests_.data(), size_}; }
  // In the input. The index may be one past the last.
  const char* StartOf(size_t index) const { return starts_[index]; }

 private:
  resp::ArgumentList arguments_;
  std::array<Request, kBatch> requests_;
  std::array<const char*, kBatch + 1> starts_{};
  size_t size_ = 0;
};

}  // namespace cairn
