// The channels and messages by which a keyspace event is made known.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/server/keyspace_events.h"

namespace cairn {

void ForEachNotification(const Event& event, KeyspaceEvents wanted,
                         absl::FunctionRef<void(std::string_view channel, std::string_view message)> publish);

}  // namespace cairn
