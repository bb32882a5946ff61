// Deletes keys to make room, under an evicting maxmemory-policy.
//
// The LRU and LFU policies both go by frequency, which a scan cannot flush. A hand goes round the index
// and takes the keys whose count of uses is at most a threshold, which adapts so that it takes about
// one in sixteen. A new key is spared once. The counts of evicted keys are remembered, so a key that
// keeps coming back earns its place, and all counts are halved from time to time: soon for LRU, late
// for LFU. The other policies take the best of each sixteen keys. One thread steps it at a time.
#pragma once

#include <optional>
#include <random>
#include <vector>

#include "core/engine/index_walk.h"
#include "core/engine/settings.h"

namespace cairn {

// Counts of uses by hash, at two bytes each. A newer key takes an older one's place.
class UseHistory {
 public:
  void FitTo(size_t keys);
  void Remember(uint64_t hash, unsigned uses);
  // Forgets it.
  unsigned Recall(uint64_t hash);
  // Halves every count.
  void Age();
  bool empty() const { return cells_.empty(); }

 private:
  static constexpr unsigned kUsesBits = 4;
  static uint16_t TagOf(uint64_t hash) { return static_cast<uint16_t>(hash << kUsesBits); }
  // In the order of the hand, which so reads them in sequence.
  size_t IndexOf(ScanPosition position) const { return (position >> 16) * cells_.size() >> (kScanBits - 16); }

  std::vector<uint16_t> cells_;
};

class KeyEvictor final : private WalkVisitor {
 public:
  explicit KeyEvictor(Store& store) : store_(store) {}

  bool HasCandidates(EvictionPolicy policy) const;
  void Step(Workplace& place, EvictionPolicy policy);

 private:
  struct Victim {
    KeyId key;
    int64_t rank = 0;  // Lowest goes first.
  };

  bool VisitKey(Slot& slot, uint64_t hash) override;
  bool IsSeldomUsed(Slot& slot, uint64_t hash);
  void AdaptThreshold();
  void TakeBest();
  void EndRound();
  void Evict(Workplace& place, const KeyId& victim);

  Store& store_;
  IndexWalk walk_{/*buckets_per_step=*/8, /*may_skip=*/true};
  EvictionPolicy policy_ = EvictionPolicy::kNoEviction;
  std::vector<KeyId> victims_;

  UseHistory history_;
  unsigned threshold_ = 1;
  size_t window_candidates_ = 0;
  size_t window_victims_ = 0;
  size_t evicted_since_aging_ = 0;
  bool aging_ = false;

  std::optional<Victim> best_;
  std::minstd_rand random_;
};

}  // namespace cairn
