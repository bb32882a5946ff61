// A weighted mix of templates and the data that they run over. One thread owns each workload.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/bench/load/request_template.h"
#include "tools/bench/load/source.h"

namespace cairn::bench {

struct WorkloadOptions {
  std::vector<std::string> templates;
  std::vector<uint32_t> weights;  // One a template, or none for equal shares.
  std::string on_miss;            // Sent with the same key after a request that met a null.
  DataShape shape;
  uint64_t seed = 0;
};

class Workload {
 public:
  // Throws Failure on options that describe no workload.
  explicit Workload(const WorkloadOptions& options);

  const RequestTemplate& NextTemplate() {
    if (templates_.size() == 1) return templates_[0];
    const uint64_t ticket = source_.random().Below(weight_sums_.back());
    size_t chosen = 0;
    while (ticket >= weight_sums_[chosen]) ++chosen;
    return templates_[chosen];
  }

  size_t SmallestRequestSize() const;
  const std::optional<RequestTemplate>& on_miss() const { return on_miss_; }
  Source& source() { return source_; }

 private:
  Source source_;
  std::vector<RequestTemplate> templates_;
  std::vector<uint64_t> weight_sums_;
  std::optional<RequestTemplate> on_miss_;
};

}  // namespace cairn::bench
