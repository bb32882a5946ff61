// Who has subscribed to what, in each namespace. Any worker may call it.
#pragma once

#include <array>
#include <memory>
#include <shared_mutex>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "core/store/namespace.h"

namespace cairn {

class Connection;

enum TopicKind : uint8_t { kChannel, kPattern, kShardChannel };
inline constexpr size_t kTopicKinds = 3;

// One worker's subscribers to one topic. That worker alone changes it, under the directory's lock,
// and so may read it without.
struct Audience {
  size_t worker = 0;
  absl::flat_hash_set<Connection*> members;
};

class Directory {
 public:
  struct Topic {
    NamespaceId space = 0;
    TopicKind kind = kChannel;
    std::string_view name;
  };
  using AudienceVisitor = absl::FunctionRef<void(const Topic&, const std::shared_ptr<Audience>&)>;

  // On the connection's worker. It joins once, and leaves before it is destroyed.
  void Join(const Topic& topic, size_t worker, Connection& connection);
  void Leave(const Topic& topic, size_t worker, Connection& connection);

  // Those who get what is published on `channel`: its own subscribers, then those of matching patterns.
  void ForEachRecipient(const Topic& channel, AudienceVisitor visit);
  size_t Subscribers(const Topic& topic);
  void ForEachName(NamespaceId space, TopicKind kind, absl::FunctionRef<void(std::string_view)> visit);
  size_t Count(NamespaceId space, TopicKind kind);

 private:
  using Audiences = absl::InlinedVector<std::shared_ptr<Audience>, 1>;
  using ByName = absl::flat_hash_map<std::string, Audiences>;
  struct alignas(64) Stripe {
    std::shared_mutex mutex;
    absl::flat_hash_map<std::pair<NamespaceId, TopicKind>, ByName> topics;  // None is empty.

    const ByName& All(NamespaceId space, TopicKind kind) const;
    const Audiences& Of(const Topic& topic) const;
  };

  Stripe& StripeOf(NamespaceId space) { return stripes_[space % stripes_.size()]; }

  std::array<Stripe, 64> stripes_;
};

}  // namespace cairn
