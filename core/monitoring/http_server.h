// Answers GET and HEAD on one listening socket, from a thread of its own, so that it needs no worker to
// be free and takes no worker's time. The number of connections and their patience are bounded.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "io/socket.h"

struct MHD_Daemon;

namespace cairn {

struct HttpResponse {
  unsigned status = 200;
  const char* type = "text/plain; charset=utf-8";
  std::string body;
};

class HttpServer {
 public:
  using Responder = std::function<HttpResponse(std::string_view path)>;

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(io::Socket listener, Responder responder);
  // Waits for the answer in progress.
  ~HttpServer();

 private:
  explicit HttpServer(Responder responder) : responder_(std::move(responder)) {}

  Responder responder_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace cairn
