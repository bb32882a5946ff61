#include "core/pubsub/directory.h"

#include <algorithm>
#include <mutex>

#include "core/types/glob.h"

namespace cairn {
namespace {

absl::string_view NameOf(const Directory::Topic& topic) { return {topic.name.data(), topic.name.size()}; }

auto IsOn(size_t worker) {
  return [worker](const std::shared_ptr<Audience>& audience) { return audience->worker == worker; };
}

}  // namespace

const Directory::ByName& Directory::Stripe::All(NamespaceId space, TopicKind kind) const {
  static const ByName kNone;
  const auto found = topics.find({space, kind});
  return found == topics.end() ? kNone : found->second;
}

const Directory::Audiences& Directory::Stripe::Of(const Topic& topic) const {
  static const Audiences kNone;
  const ByName& all = All(topic.space, topic.kind);
  const auto found = all.find(NameOf(topic));
  return found == all.end() ? kNone : found->second;
}

void Directory::Join(const Topic& topic, size_t worker, Connection& connection) {
  Stripe& stripe = StripeOf(topic.space);
  const std::lock_guard lock(stripe.mutex);
  Audiences& audiences = stripe.topics[{topic.space, topic.kind}][NameOf(topic)];
  auto own = std::find_if(audiences.begin(), audiences.end(), IsOn(worker));
  if (own == audiences.end()) own = audiences.insert(own, std::make_shared<Audience>(Audience{worker}));
  (*own)->members.insert(&connection);
}

void Directory::Leave(const Topic& topic, size_t worker, Connection& connection) {
  Stripe& stripe = StripeOf(topic.space);
  const std::lock_guard lock(stripe.mutex);
  ByName& all = stripe.topics[{topic.space, topic.kind}];
  Audiences& audiences = all[NameOf(topic)];
  const auto own = std::find_if(audiences.begin(), audiences.end(), IsOn(worker));
  (*own)->members.erase(&connection);
  if ((*own)->members.empty()) audiences.erase(own);
  if (audiences.empty()) all.erase(NameOf(topic));
  if (all.empty()) stripe.topics.erase({topic.space, topic.kind});
}

void Directory::ForEachRecipient(const Topic& channel, AudienceVisitor visit) {
  Stripe& stripe = StripeOf(channel.space);
  const std::shared_lock lock(stripe.mutex);
  for (const std::shared_ptr<Audience>& audience : stripe.Of(channel)) visit(channel, audience);
  if (channel.kind == kShardChannel) return;
  for (const auto& [pattern, audiences] : stripe.All(channel.space, kPattern)) {
    if (!GlobMatches(pattern, channel.name)) continue;
    for (const std::shared_ptr<Audience>& audience : audiences)
      visit({channel.space, kPattern, pattern}, audience);
  }
}

size_t Directory::Subscribers(const Topic& topic) {
  Stripe& stripe = StripeOf(topic.space);
  const std::shared_lock lock(stripe.mutex);
  size_t count = 0;
  for (const std::shared_ptr<Audience>& audience : stripe.Of(topic)) count += audience->members.size();
  return count;
}

void Directory::ForEachName(NamespaceId space, TopicKind kind,
                            absl::FunctionRef<void(std::string_view)> visit) {
  Stripe& stripe = StripeOf(space);
  const std::shared_lock lock(stripe.mutex);
  for (const auto& [name, audiences] : stripe.All(space, kind)) visit(name);
}

size_t Directory::Count(NamespaceId space, TopicKind kind) {
  Stripe& stripe = StripeOf(space);
  const std::shared_lock lock(stripe.mutex);
  return stripe.All(space, kind).size();
}

}  // namespace cairn
