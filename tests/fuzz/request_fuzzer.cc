// Any bytes give the same requests and the same error, whether they arrive whole or in pieces.
#include <glog/logging.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "resp/request_parser.h"

namespace cairn::resp {
namespace {

std::vector<std::vector<std::string>> Parse(std::string_view bytes, size_t piece,
                                            const RequestLimits& limits) {
  std::vector<std::vector<std::string>> requests;
  RequestParser parser;
  ArgumentList arguments;
  for (size_t arrived = 0, taken = 0; arrived < bytes.size();) {
    arrived = std::min(arrived + piece, bytes.size());
    // An exact copy, so that a read past its end is caught.
    const std::vector<char> buffer(bytes.begin() + taken, bytes.begin() + arrived);
    std::string_view input(buffer.data(), buffer.size());
    RequestParser::Outcome outcome;
    for (; (outcome = parser.Parse(input, limits, arguments)) == RequestParser::Outcome::kRequest;
         arguments.Clear()) {
      const auto words = arguments.Slice(0, arguments.size());
      requests.emplace_back(words.begin(), words.end());
    }
    if (outcome == RequestParser::Outcome::kMalformed) {
      requests.push_back({"malformed", parser.error()});
      break;
    }
    taken = arrived - input.size();
  }
  return requests;
}

}  // namespace
}  // namespace cairn::resp

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const cairn::resp::RequestLimits limits{.authenticated = data[0] % 2 == 0};
  const std::string_view bytes(reinterpret_cast<const char*>(data) + 1, size - 1);
  CHECK(cairn::resp::Parse(bytes, size, limits) == cairn::resp::Parse(bytes, 1 + data[0] / 2, limits));
  return 0;
}
