#include "core/monitoring/monitoring.h"

#include "core/server/server.h"
#include "io/try.h"

namespace cairn {
namespace {

constexpr int kBacklog = 128;

constexpr char kStatusPage[] =
#include "status_html.inc"
    ;

}  // namespace

absl::Status Monitoring::Start() {
  const std::shared_ptr<const Config> config = server_.config();
  for (io::Socket& socket : TRY(io::ListenOnEach(config->http_bind, config->http_port, kBacklog))) {
    const std::string address = socket.Local().text;
    listeners_.push_back(
        TRY(HttpServer::Start(std::move(socket), [this](std::string_view path) { return Respond(path); })));
    LOG(INFO) << "The status page is at http://" << address << "/";
  }
  if (config->http_port != 0 && listeners_.empty())
    return absl::InvalidArgumentError("this machine has none of the addresses in http-bind");
  return absl::OkStatus();
}

HttpResponse Monitoring::Respond(std::string_view path) {
  if (path == "/") return {.type = "text/html; charset=utf-8", .body = kStatusPage};
  if (path == "/metrics")
    return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics_.Text()};
  // A failed write or sync ends the process, so one that answers is sound.
  if (path == "/healthz") return {.body = "ok\n"};
  if (path == "/readyz")
    return server_.loading() ? HttpResponse{.status = 503, .body = "loading\n"}
                             : HttpResponse{.body = "ready\n"};
  return {.status = 404, .body = "there are /, /metrics, /healthz and /readyz\n"};
}

}  // namespace cairn
