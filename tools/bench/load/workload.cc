#include "tools/bench/load/workload.h"

#include <algorithm>

#include "tools/bench/load/failure.h"

namespace cairn::bench {

Workload::Workload(const WorkloadOptions& options) : source_(options.shape, options.seed) {
  if (!options.weights.empty() && options.weights.size() != options.templates.size()) {
    throw Failure("give one weight for each command");
  }
  uint64_t sum = 0;
  for (size_t i = 0; i < options.templates.size(); ++i) {
    templates_.emplace_back(options.templates[i], options.shape);
    weight_sums_.push_back(sum += options.weights.empty() ? 1 : options.weights[i]);
  }
  if (sum == 0) throw Failure("give at least one --command, with a weight above zero");
  if (!options.on_miss.empty()) on_miss_.emplace(options.on_miss, options.shape);
}

size_t Workload::SmallestRequestSize() const {
  size_t smallest = templates_[0].size();
  for (const RequestTemplate& request : templates_) smallest = std::min(smallest, request.size());
  return smallest;
}

}  // namespace cairn::bench
