#include "core/pubsub/tracking_table.h"

#include <bit>

namespace cairn {

TrackingTable::TrackingTable(std::shared_ptr<Namespace> space) : space_(std::move(space)) {
  space_->AddChangeListener(1);
}

TrackingTable::~TrackingTable() { space_->AddChangeListener(-1); }

void TrackingTable::Add(const std::shared_ptr<Cache>& cache) {
  const std::lock_guard lock(mutex_);
  caches_.insert(cache);
}

void TrackingTable::AddPrefix(const std::shared_ptr<Cache>& cache, const std::string& prefix) {
  const std::lock_guard lock(mutex_);
  by_prefix_[prefix].insert(cache);
  prefix_count_ = by_prefix_.size();
}

void TrackingTable::Remove(const std::shared_ptr<Cache>& cache, const std::set<std::string>& prefixes) {
  cache->active = false;
  const std::lock_guard lock(mutex_);
  caches_.erase(cache);
  for (const std::string& prefix : prefixes) {
    by_prefix_[prefix].erase(cache);
    if (by_prefix_[prefix].empty()) by_prefix_.erase(prefix);
  }
  prefix_count_ = by_prefix_.size();
}

void TrackingTable::Note(const HashedName& key, const std::shared_ptr<Cache>& cache) {
  Stripe& stripe = StripeOf(key.hash);
  const std::lock_guard lock(stripe.mutex);
  Caches& caches = stripe.readers[{key.hash, std::string(key.name)}];
  if (caches.empty()) ++keys_;
  if (!caches.insert(cache).second) return;
  ++items_;
  // A key that never changes would otherwise keep every client that ever read it.
  if (std::has_single_bit(caches.size())) {
    items_ -= std::erase_if(caches, [](const std::shared_ptr<Cache>& other) { return !other->active; });
  }
}

TrackingTable::Forgotten TrackingTable::Extract(Readers& readers, Readers::iterator key) {
  auto node = readers.extract(key);
  --keys_;
  items_ -= node.mapped().size();
  return {std::move(node.key().second), std::move(node.mapped())};
}

Caches TrackingTable::Take(const HashedName& key) {
  Stripe& stripe = StripeOf(key.hash);
  const std::lock_guard lock(stripe.mutex);
  const auto found = stripe.readers.find({key.hash, std::string(key.name)});
  return found == stripe.readers.end() ? Caches() : Extract(stripe.readers, found).second;
}

std::optional<TrackingTable::Forgotten> TrackingTable::Evict(uint64_t hash) {
  for (size_t step = 0; step < stripes_.size(); ++step) {
    Stripe& stripe = StripeOf(hash + step);
    const std::lock_guard lock(stripe.mutex);
    if (stripe.readers.empty()) continue;
    const auto found = stripe.readers.lower_bound({hash, {}});
    return Extract(stripe.readers, found == stripe.readers.end() ? stripe.readers.begin() : found);
  }
  return std::nullopt;
}

Caches TrackingTable::Clear() {
  for (Stripe& stripe : stripes_) {
    const std::lock_guard lock(stripe.mutex);
    while (!stripe.readers.empty()) Extract(stripe.readers, stripe.readers.begin());
  }
  const std::shared_lock lock(mutex_);
  return caches_;
}

void TrackingTable::ForEachPrefix(absl::FunctionRef<void(std::string_view, const Caches&)> visit) {
  if (prefixes() == 0) return;
  const std::shared_lock lock(mutex_);
  for (const auto& [prefix, caches] : by_prefix_) visit(prefix, caches);
}

}  // namespace cairn
