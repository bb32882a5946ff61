#include "core/search/shelf.h"

#include <glog/logging.h>

#include <algorithm>

namespace cairn::search {
namespace {

// About five keys each.
constexpr size_t kBucketsPerLoad = 2;

Keyspace* KeyspaceOf(Transaction& transaction, KeyspaceId id) {
  const std::shared_ptr<Namespace> space = transaction.store().FindNamespace(id / kDatabases);
  return space ? space->keyspace(id % kDatabases) : nullptr;
}

}  // namespace

std::shared_ptr<Shelf> Shelf::Find(const Key& key) { return key.keyspace().derived().Get<Shelf>(); }

std::shared_ptr<Shelf> Shelf::Of(const Key& key) {
  const std::shared_ptr<Shelf> found = Find(key);
  return found ? found : key.keyspace().derived().Offer(std::make_shared<Shelf>());
}

template <typename Index>
std::shared_ptr<Index> Shelf::OpenPart(std::string_view name, const IndexSettings& settings, bool is_empty) {
  Owner& index = indexes_[ItemNameOf(Index::kPart, name)];
  if (!index || !index->Suits(settings)) {
    index = std::make_shared<Index>(settings);
    is_empty ? index->MarkLoaded() : newcomers_.push_back(index);
  }
  return std::static_pointer_cast<Index>(index);
}

NamedIndex Shelf::Open(std::string_view name, const IndexSettings& settings, bool is_empty) {
  const std::lock_guard lock(mutex_);
  return {OpenPart<AttachedVectors>(name, settings, is_empty),
          OpenPart<AttachedTexts>(name, settings, is_empty)};
}

void Shelf::Drop(std::string_view name) {
  const std::lock_guard lock(mutex_);
  for (const Part part : {Part::kVector, Part::kText}) indexes_.erase(ItemNameOf(part, name));
}

Shelf::Owner Shelf::OwnerOf(std::string_view item_name) {
  const std::lock_guard lock(mutex_);
  const auto found = indexes_.find(absl::string_view(item_name.data(), item_name.size()));
  return found == indexes_.end() ? nullptr : found->second;
}

Shelf::Owner Shelf::Enter(const HashedName& id, std::string_view item_name) {
  Owner index = Leave(id, item_name);
  if (index) members_[PartitionOf(id.hash)][CountedString(id.name)].emplace_back(index);
  return index;
}

Shelf::Owner Shelf::Leave(const HashedName& id, std::string_view item_name) {
  Owner index = OwnerOf(item_name);
  Members& members = members_[PartitionOf(id.hash)];
  if (const auto found = members.find(id.name); found != members.end()) {
    Memberships& all = found->second;
    all.erase(std::remove_if(all.begin(), all.end(),
                             [&](const auto& one) { return one.expired() || one.lock() == index; }),
              all.end());
  }
  return index;
}

std::vector<Shelf::Owner> Shelf::LeaveAll(const HashedName& id) {
  std::vector<Owner> left;
  Members& members = members_[PartitionOf(id.hash)];
  const auto found = members.find(id.name);
  if (found == members.end()) return left;
  for (const std::weak_ptr<AttachedIndex>& membership : found->second) {
    if (Owner index = membership.lock()) left.push_back(std::move(index));
  }
  members.erase(found);
  ShrinkIfSparse(members);
  return left;
}

void Shelf::Load(const Key& key, Batches& batches, ItemVisitor on_item) {
  try {
    Collection(key, Type::kAnnexed).ForEach([&](const Item& item) {
      const Owner index = Enter(key.hashed_name(), item.key);
      if (!index || index->loaded()) return;
      batches[index].push_back({std::string(key.name()), std::string(item.value)});
      on_item(key, *index);
    });
  } catch (const PageDamage& damage) {
    LOG_EVERY_N(ERROR, 1000) << "A record's vectors and texts are left out of their indexes: "
                             << damage.status.message();
  }
}

void Shelf::LoadSome(Transaction& transaction, KeyspaceId keyspace_id, ItemVisitor on_item) {
  const std::lock_guard scanning(scan_mutex_);
  {
    const std::lock_guard lock(mutex_);
    for (Owner& index : std::exchange(newcomers_, {}))
      loading_.push_back({std::move(index), travelled_ + kScanEnd});
  }
  // One that only the scan holds has been dropped or replaced.
  std::erase_if(loading_, [](const Loading& one) { return one.index.use_count() == 1; });
  const ScanPosition from = travelled_ % kScanEnd;
  LockSet& locks = transaction.locks();
  const uint32_t held = locks.held_count();
  if (loading_.empty() || !locks.TryLock(PartitionAt(from))) return;

  Batches batches;
  Keyspace* const keyspace = KeyspaceOf(transaction, keyspace_id);
  if (keyspace != nullptr && keyspace->derived().Get<Shelf>().get() == this) {
    std::vector<std::pair<std::string, uint64_t>> ids;
    const ScanPosition next = keyspace->Visit(from, kBucketsPerLoad, [&](const Slot& slot, uint64_t hash) {
      if (!IndexNameOf(slot.entry()->name())) ids.emplace_back(slot.entry()->name(), hash);
    });
    for (const auto& [id, hash] : ids) Load(transaction.Locate(keyspace_id, {id, hash}), batches, on_item);
    const GroupNumber group = transaction.store().partition(PartitionAt(from)).latest_group;
    for (const Loading& one : loading_) one.index->Enqueue({}, group);
    for (auto& [index, changes] : batches) index->Enqueue(std::move(changes), group);
    travelled_ += next - from;
  }
  locks.ReleaseTo(held);

  for (const auto& [index, changes] : batches) index->CatchUp();
  std::erase_if(loading_, [&](const Loading& one) {
    if (travelled_ >= one.until) one.index->MarkLoaded();
    return one.index->loaded();
  });
}

}  // namespace cairn::search
