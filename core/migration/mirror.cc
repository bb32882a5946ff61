#include "core/migration/mirror.h"

#include <set>

#include "core/server/worker.h"

namespace cairn {
namespace {

constexpr unsigned kFailuresBeforeStarving = 4;

}  // namespace

// As in Redis, maxmemory refuses nothing here. Values move to disk if they can.
Mirror::Outcome Mirror::Run(Worker& worker, absl::FunctionRef<void(Transaction&)> step) {
  switch (worker.server().engine().Gate(worker.workplace(), kMirroredBytesPerStep)) {
    case WriteGate::kWait: return Outcome::kAwaitsLog;
    case WriteGate::kWaitToGrow: return Outcome::kTryAgain;
    case WriteGate::kDiskFull: return Outcome::kDiskFull;
    default: break;
  }
  Transaction& transaction = worker.transaction();
  if (!transaction.locks().TryLockAll(/*starving=*/++failed_locks_ > kFailuresBeforeStarving))
    return Outcome::kTryAgain;
  failed_locks_ = 0;
  transaction.Select(*worker.server().default_namespace(), 0);
  transaction.set_mirrors(true);
  transaction.set_counts_lookups(false);
  step(transaction);
  CHECK(transaction.Commit().ok());
  transaction.set_mirrors(false);
  worker.workplace().finish();
  transaction.Select(*worker.server().default_namespace(), 0);
  return Outcome::kRan;
}

void ClearStaging(Server& server, Transaction& transaction) {
  const KeyspaceList keyspaces = transaction.store().Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    if (IsStaging(live.space->id())) transaction.ClearKeyspace(live.space->KeyspaceIdOf(live.db));
  }
  const std::shared_ptr<Namespace> staged =
      transaction.store().NamespaceById(kDefaultNamespace | kStagingBit);
  for (Feature* feature : server.features()) feature->ForgetNamespace(transaction, *staged);
}

std::vector<KeyspaceId> KeyspacesToAdopt(Store& store) {
  std::set<KeyspaceId> ids;
  const KeyspaceList keyspaces = store.Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    const KeyspaceId id = live.space->KeyspaceIdOf(live.db);
    ids.insert(IsStaging(live.space->id()) ? TwinOf(id) : id);
  }
  std::vector<KeyspaceId> ordered(ids.begin(), ids.end());
  std::stable_partition(ordered.begin(), ordered.end(),
                        [](KeyspaceId id) { return id == Catalog::kKeyspace; });
  return ordered;
}

}  // namespace cairn
