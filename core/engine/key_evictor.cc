#include "core/engine/key_evictor.h"

#include "core/store/key.h"

namespace cairn {
namespace {

using Policy = EvictionPolicy;

constexpr size_t kCandidatesPerVictim = 16;
constexpr size_t kWindow = 512;
// Counts are halved once this many times the cache's keys have been evicted.
constexpr size_t kLruTurnovers = 8;
constexpr size_t kLfuTurnovers = 32;
constexpr size_t kRememberedPerKey = 2;

// What an annex holds goes with its record.
bool IsEvictable(NamespaceId id) { return id != kCatalogNamespace && !IsAnnex(id); }
bool IsVolatile(Policy policy) { return policy >= Policy::kVolatileLru; }
bool IsLfu(Policy policy) { return policy == Policy::kAllKeysLfu || policy == Policy::kVolatileLfu; }
bool CountsUses(Policy policy) {
  return IsLfu(policy) || policy == Policy::kAllKeysLru || policy == Policy::kVolatileLru;
}

}  // namespace

void UseHistory::FitTo(size_t keys) {
  const size_t wanted = kRememberedPerKey * keys + 64;
  if (cells_.size() < wanted / 2 || cells_.size() > wanted * 2) cells_ = std::vector<uint16_t>(wanted);
}

void UseHistory::Remember(uint64_t hash, unsigned uses) {
  cells_[IndexOf(ScanPositionOf(hash))] = TagOf(hash) | std::min(uses, UsageMark::kMaxUses);
}

unsigned UseHistory::Recall(uint64_t hash) {
  uint16_t& cell = cells_[IndexOf(ScanPositionOf(hash))];
  return (cell ^ TagOf(hash)) >> kUsesBits == 0 ? std::exchange(cell, 0) & UsageMark::kMaxUses : 0;
}

void UseHistory::Age() {
  for (uint16_t& cell : cells_) cell = (cell & ~UsageMark::kMaxUses) | (cell & UsageMark::kMaxUses) / 2;
}

void KeyEvictor::Step(Workplace& place, Policy policy) {
  if (std::exchange(policy_, policy) != policy) {
    best_.reset();
    window_candidates_ = window_victims_ = 0;
  }
  if (CountsUses(policy) && history_.empty()) history_.FitTo(store_.usage().keys);
  if (walk_.Step(place, *this) == IndexWalk::Progress::kEndedRound) EndRound();
  for (const KeyId& victim : victims_) Evict(place, victim);
  victims_.clear();
}

bool KeyEvictor::HasCandidates(Policy policy) const {
  const KeyspaceList keyspaces = store_.Keyspaces();
  return std::any_of(keyspaces->begin(), keyspaces->end(), [&](const LiveKeyspace& live) {
    const Usage usage = live.keyspace->usage();
    return IsEvictable(live.space->id()) && (IsVolatile(policy) ? usage.keys_with_deadline : usage.keys) > 0;
  });
}

bool KeyEvictor::VisitKey(Slot& slot, uint64_t hash) {
  const Entry& entry = *slot.entry();
  if (!IsEvictable(walk_.keyspace() / kDatabases) || (IsVolatile(policy_) && !entry.has_deadline()))
    return false;
  ++window_candidates_;
  const auto id = [&] { return KeyId{walk_.keyspace(), std::string(entry.name()), hash}; };
  if (CountsUses(policy_)) {
    if (IsSeldomUsed(slot, hash)) victims_.push_back(id());
    if (window_candidates_ == kWindow) AdaptThreshold();
    return false;
  }
  const int64_t rank = policy_ == Policy::kVolatileTtl ? entry.deadline()
                       : policy_ == Policy::kAllKeysLrm || policy_ == Policy::kVolatileLrm
                           ? static_cast<int64_t>(entry.version())
                           : static_cast<int64_t>(random_());
  if (!best_ || rank < best_->rank) best_ = {id(), rank};
  if (window_candidates_ >= kCandidatesPerVictim) TakeBest();
  return false;
}

void KeyEvictor::TakeBest() {
  if (best_) victims_.push_back(std::move(best_->key));
  best_.reset();
  window_candidates_ = 0;
}

bool KeyEvictor::IsSeldomUsed(Slot& slot, uint64_t hash) {
  const unsigned counted = slot.mark().uses();
  unsigned uses = aging_ ? (counted + 1) / 2 : counted;
  if (uses <= threshold_) uses += history_.Recall(hash);
  // A key that was never seen has no uses. Its creation counts as one from now on.
  const bool is_victim = counted > 0 && uses <= threshold_;
  if (counted == 0) ++uses;
  if (uses != counted) slot.set_mark(slot.mark().WithUses(uses));
  if (!is_victim) return false;
  history_.Remember(hash, uses);
  ++window_victims_;
  ++evicted_since_aging_;
  return true;
}

void KeyEvictor::AdaptThreshold() {
  const size_t wanted = window_candidates_ / kCandidatesPerVictim;
  if (window_victims_ <= wanted / 4 && threshold_ < UsageMark::kMaxUses) ++threshold_;
  if (window_victims_ > wanted && threshold_ > 1) --threshold_;
  window_candidates_ = window_victims_ = 0;
}

void KeyEvictor::EndRound() {
  if (!CountsUses(policy_)) return TakeBest();
  const size_t keys = store_.usage().keys;
  if (keys < kWindow) AdaptThreshold();
  history_.FitTo(keys);
  aging_ = evicted_since_aging_ > keys * (IsLfu(policy_) ? kLfuTurnovers : kLruTurnovers);
  if (!aging_) return;
  evicted_since_aging_ = 0;
  history_.Age();
}

void KeyEvictor::Evict(Workplace& place, const KeyId& victim) {
  Transaction& transaction = place.transaction;
  if (!transaction.locks().TryLock(PartitionOf(victim.hash))) return;
  // With a lock held, no namespace can be dropped.
  if (const std::shared_ptr<Namespace> space = store_.FindNamespace(victim.keyspace / kDatabases)) {
    transaction.Select(*space, victim.keyspace % kDatabases);
    Key key = transaction.Locate(victim.keyspace, {victim.name, victim.hash});
    if (!store_.is_replica() && (!IsVolatile(policy_) || key.deadline() != kNever) && key.Delete()) {
      transaction.stats().evicted_keys.Add();
      key.Notify(EventClass::kEvicted, "evicted");
    }
  }
  place.finish();
}

}  // namespace cairn
