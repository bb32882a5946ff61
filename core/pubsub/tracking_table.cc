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

TrackingTable::Readers::iterator TrackingTable::Find(Readers& readers, const HashedName& key) {
  auto found = readers.find(key.hash);
  while (found != readers.end() && found->second.first != key.name) {
    if (++found == readers.end() || found->first != key.hash) return readers.end();
  }
  return found;
}

void TrackingTable::Note(const HashedName& key, const std::shared_ptr<Cache>& cache) {
  Stripe& stripe = StripeOf(key.hash);
  const std::lock_guard lock(stripe.mutex);
  auto found = Find(stripe.readers, key);
  if (found == stripe.readers.end()) {
    found = stripe.readers.emplace(key.hash, Forgotten(key.name, Caches()));
    ++keys_;
  }
  Caches& caches = found->second.second;
  if (!caches.insert(cache).second) return;
  ++items_;
  // A key that never changes would otherwise keep every client that ever read it.
  if (std::has_single_bit(caches.size())) {
    items_ -= absl::erase_if(caches, [](const std::shared_ptr<Cache>& other) { return !other->active; });
  }
}

TrackingTable::Forgotten TrackingTable::Extract(Readers& readers, Readers::iterator key) {
  auto node = readers.extract(key);
  --keys_;
  items_ -= node.mapped().second.size();
  return std::move(node.mapped());
}

Caches TrackingTable::Take(const HashedName& key) {
  Stripe& stripe = StripeOf(key.hash);
  const std::lock_guard lock(stripe.mutex);
  const auto found = Find(stripe.readers, key);
  return found == stripe.readers.end() ? Caches() : Extract(stripe.readers, found).second;
}

std::optional<TrackingTable::Forgotten> TrackingTable::Evict(uint64_t random) {
  for (size_t step = 0; step < stripes_.size(); ++step) {
    Stripe& stripe = StripeOf(random + step);
    const std::lock_guard lock(stripe.mutex);
    Readers& readers = stripe.readers;
    if (readers.empty()) continue;
    size_t bucket = random % readers.bucket_count();
    while (readers.bucket_size(bucket) == 0) bucket = (bucket + 1) % readers.bucket_count();
    return Extract(readers, readers.find(readers.begin(bucket)->first));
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
