// The HTTP port: /metrics, /healthz, /readyz and the status page. It only reads.
#pragma once

#include <memory>
#include <vector>

#include "core/monitoring/http_server.h"
#include "core/monitoring/metrics.h"
#include "core/server/feature.h"

namespace cairn {

class Monitoring final : public Feature {
 public:
  explicit Monitoring(Server& server) : server_(server), metrics_(server) {}

  absl::Status Start() override;
  void Stop() override { listeners_.clear(); }

  // Any thread may call it.
  HttpResponse Respond(std::string_view path);

 private:
  Server& server_;
  Metrics metrics_;
  std::vector<std::unique_ptr<HttpServer>> listeners_;
};

}  // namespace cairn
