// Copies what can be read of a damaged store into a new one. The old one is not changed.
#pragma once

#include "core/repair/inspection.h"

namespace cairn {

// `target` must be missing or empty. `max_memory` bounds the new store's data while it is written.
absl::StatusOr<InspectionTotals> Salvage(const persistence::Environment& environment,
                                         const std::vector<std::string>& directories,
                                         const std::string& target, uint64_t max_memory,
                                         const Findings& findings);

}  // namespace cairn
