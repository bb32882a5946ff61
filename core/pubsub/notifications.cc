#include "core/pubsub/notifications.h"

#include <fmt/core.h>

#include "core/store/namespace.h"

namespace cairn {

void ForEachNotification(
    const Event& event, KeyspaceEvents wanted,
    absl::FunctionRef<void(std::string_view channel, std::string_view message)> publish) {
  const std::string& key = event.key.name;
  const auto channel = [&](std::string_view family, std::string_view rest) {
    return fmt::format("__{}@{}__:{}", family, event.key.keyspace % kDatabases, rest);
  };
  if (wanted.Has('K')) publish(channel("keyspace", key), event.name);
  if (wanted.Has('E')) publish(channel("keyevent", event.name), key);
  if (event.details.empty()) return;

  std::string fields;
  for (const std::string& field : event.details)
    fields += fmt::format("{}{}:{}", fields.empty() ? "" : ",", field.size(), field);
  if (wanted.Has('S')) publish(channel("subkeyspace", key), fmt::format("{}|{}", event.name, fields));
  if (wanted.Has('T'))
    publish(channel("subkeyevent", event.name), fmt::format("{}:{}|{}", key.size(), key, fields));
  // A line break ends the key in these channels' names.
  if (wanted.Has('I') && key.find('\n') == std::string::npos) {
    for (const std::string& field : event.details)
      publish(channel("subkeyspaceitem", fmt::format("{}\n{}", key, field)), event.name);
  }
  if (wanted.Has('V')) publish(channel("subkeyspaceevent", fmt::format("{}|{}", event.name, key)), fields);
}

}  // namespace cairn
