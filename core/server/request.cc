#include "core/server/request.h"

namespace cairn {

OwnedRequest::OwnedRequest(const Request& request) : bytes_(request.argv.size_bytes()), request_(request) {
  for (const std::string_view argument : request.argv) bytes_ += argument.size();
  block_ = std::make_unique_for_overwrite<char[]>(bytes_);
  auto* const views = reinterpret_cast<std::string_view*>(block_.get());
  char* at = block_.get() + request.argv.size_bytes();
  for (size_t i = 0; i < request.argv.size(); ++i) {
    new (&views[i]) std::string_view(at, request.argv[i].size());
    at = io::Copy(at, request.argv[i]);
  }
  request_.argv = {views, request.argv.size()};
}

}  // namespace cairn
