#include "core/engine/expirer.h"

#include <glog/logging.h>

#include "core/store/collection.h"

namespace cairn {
namespace {

constexpr size_t kKeysPerStep = 64;
constexpr size_t kItemsPerKey = 256;
constexpr size_t kKeysPerReclaim = 256;

void ExpireItems(Collection hash, Keyspace& keyspace) {
  try {
    hash.EraseExpired(kItemsPerKey);
  } catch (const PageDamage& damage) {
    LOG_EVERY_N(ERROR, 1000) << "Cannot expire a hash's fields: " << damage.status.message();
    return;
  }
  if (!hash.exists()) return;
  if (hash.earliest_deadline() == kNever) hash.key().entry()->set_may_have_expiring_items(false);
  keyspace.NoteDeadline(hash.key().hashed_name().hash, hash.key().entry()->Due(/*if_unknown=*/0));
}

// Expires what is due from `from` on in one table, whose lock is held. Returns where to go on.
ScanPosition Sweep(Transaction& transaction, Namespace& space, Database db, ScanPosition from) {
  Keyspace& keyspace = *space.keyspace(db);
  std::vector<std::pair<std::string, uint64_t>> due;
  const ScanPosition next = keyspace.VisitDue(
      from, transaction.now(), kKeysPerStep,
      [&](const Slot& slot, uint64_t hash) { due.emplace_back(slot.entry()->name(), hash); });
  transaction.Select(space, db);
  for (const auto& [name, hash] : due) {
    Key key = transaction.Locate(space.KeyspaceIdOf(db), {name, hash});
    key.ExpireIfDue();
    if (key.exists()) ExpireItems(Collection(key, key.type()), keyspace);
  }
  return next;
}

uint64_t Expired(Transaction& transaction) {
  return transaction.stats().expired_keys.value() + transaction.stats().expired_items.value();
}

}  // namespace

void Expirer::Tick(Workplace& place) {
  if (!due_.empty() || store_.is_replica()) return;
  const DueTick now = store_.context().TickOf(place.transaction.now());
  const KeyspaceList keyspaces = store_.Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    const Keyspace::Share& share = live.keyspace->share(place.transaction.worker());
    if (share.sweeping || share.earliest.load(std::memory_order_relaxed) <= now) due_.push_back(live);
  }
}

bool Expirer::Step(Workplace& place) {
  if (due_.empty()) return false;
  Transaction& transaction = place.transaction;
  const LiveKeyspace& live = due_.back();
  Keyspace::Share& share = live.keyspace->share(transaction.worker());
  const ScanPosition end = PartitionStart(store_.context().FirstPartitionOf(transaction.worker() + 1));
  if (!share.sweeping.exchange(true)) {
    // Each table puts its own earliest back as the sweep passes.
    share.earliest = kNeverDue;
    share.sweep = PartitionStart(store_.context().FirstPartitionOf(transaction.worker()));
  }
  const uint64_t before = Expired(transaction);
  bool goes_on = true;
  for (size_t tables = 0; goes_on && tables < kKeysPerStep && Expired(transaction) - before < kKeysPerStep;
       ++tables) {
    goes_on = share.sweep < end && transaction.locks().TryLock(PartitionAt(share.sweep)) && live.current() &&
              !store_.is_replica();
    if (goes_on) share.sweep = Sweep(transaction, *live.space, live.db, share.sweep);
    place.finish();
  }
  if (goes_on) {
    found_any_ |= Expired(transaction) != before;
    return true;
  }
  const bool complete = share.sweep >= end;
  if (complete) share.sweeping = false;
  // A large hash gives up its fields over many sweeps, which need not wait for a tick.
  const bool again = complete && (found_any_ || Expired(transaction) != before) &&
                     share.earliest < store_.context().TickOf(transaction.now());
  found_any_ = false;
  again ? std::swap(due_.front(), due_.back()) : due_.pop_back();
  return true;
}

bool Expirer::Reclaim(Workplace& place, Namespace& space) {
  Transaction& transaction = place.transaction;
  // The command that was refused is over, and nothing would run this again after a miss.
  transaction.pager().set_may_miss(false);
  Store& store = transaction.store();
  const DueTick now = store.context().TickOf(transaction.now());
  const uint64_t before = Expired(transaction);
  for (Database db = 0; db < kDatabases; ++db) {
    if (space.keyspace(db) == nullptr) continue;
    for (ScanPosition at = 0; at < kScanEnd && Expired(transaction) - before < kKeysPerReclaim;
         place.finish()) {
      const size_t owner = store.context().WorkerOf(PartitionAt(at));
      Keyspace* const keyspace = transaction.locks().TryLock(PartitionAt(at)) ? space.keyspace(db) : nullptr;
      const bool may_be_due = keyspace != nullptr && !store.is_replica() &&
                              (keyspace->share(owner).earliest <= now || keyspace->share(owner).sweeping);
      at = may_be_due ? Sweep(transaction, space, db, at)
                      : PartitionStart(store.context().FirstPartitionOf(owner + 1));
    }
  }
  return Expired(transaction) != before;
}

}  // namespace cairn
