#include "core/monitoring/http_server.h"

#include <microhttpd.h>

namespace cairn {
namespace {

constexpr unsigned kMostConnections = 64;
constexpr unsigned kIdleSeconds = 10;

constexpr std::pair<const char*, const char*> kHeaders[] = {
    {"Allow", "GET, HEAD"},
    {"Cache-Control", "no-store"},
    {"X-Content-Type-Options", "nosniff"},
    {"Content-Security-Policy",
     "default-src 'none'; connect-src 'self'; img-src data:; script-src 'unsafe-inline'; style-src "
     "'unsafe-inline'"}};

MHD_Result Answer(void* responder, MHD_Connection* connection, const char* path, const char* method,
                  const char*, const char*, size_t*, void**) {
  const std::string_view verb = method;
  HttpResponse answer =
      verb == "GET" || verb == "HEAD"
          ? (*static_cast<HttpServer::Responder*>(responder))(path)
          : HttpResponse{.status = MHD_HTTP_METHOD_NOT_ALLOWED, .body = "only GET and HEAD\n"};
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response(
      MHD_create_response_from_buffer(answer.body.size(), answer.body.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  MHD_add_response_header(response.get(), "Content-Type", answer.type);
  for (const auto& [name, value] : kHeaders) MHD_add_response_header(response.get(), name, value);
  return MHD_queue_response(connection, answer.status, response.get());
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(io::Socket listener, Responder responder) {
  std::unique_ptr<HttpServer> server(new HttpServer(std::move(responder)));
  server->daemon_ = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, Answer,
                                     &server->responder_, MHD_OPTION_LISTEN_SOCKET, listener.Release(),
                                     MHD_OPTION_CONNECTION_LIMIT, kMostConnections,
                                     MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  if (server->daemon_ == nullptr) return absl::InternalError("cannot start the HTTP server");
  return server;
}

HttpServer::~HttpServer() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

}  // namespace cairn
