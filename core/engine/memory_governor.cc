#include "core/engine/memory_governor.h"

#include <algorithm>

#include "core/engine/disk_governor.h"
#include "core/engine/page_fetcher.h"
#include "core/pages/memory.h"
#include "core/pages/process_memory.h"

namespace cairn {
namespace {

constexpr int64_t kGaugeDriftBytes = 64 << 10;
constexpr int64_t kLeastLimitForHugePages = 1 << 30;
constexpr int64_t kLeastWorthReleasing = 4 << 20;
constexpr unsigned kStepsPerCall = 256;
constexpr unsigned kTicksBeforeRefusing = 3;
constexpr uint64_t kMinFragmentedBytes = 1 << 20;

// Pages that were read for commands go once those have run, so they are no reason to refuse one.
int64_t StoredBytes() { return DataBytes() - PageFetcher::HeldBytes(); }

}  // namespace

MemoryGovernor::MemoryGovernor(Store& store, persistence::Storage* storage, const DiskGovernor* disk,
                               bool measures_process)
    : store_(store),
      disk_(disk),
      measures_process_(measures_process),
      gauges_(store.workers()),
      evictor_(store) {
  if (storage != nullptr) spiller_.emplace(store, *storage);
}

void MemoryGovernor::Configure(const EngineSettings& settings) {
  const std::lock_guard lock(mutex_);
  const bool changed = std::exchange(settings_, settings).max_memory != settings.max_memory;
  if (changed) AdjustBudget(/*afresh=*/true);
  if (spiller_) spiller_->TryAgain();
}

void MemoryGovernor::AdjustBudget(bool afresh) {
  const auto limit = static_cast<int64_t>(settings_.max_memory);
  if (!measures_process_) return budget_.store(limit == 0 ? INT64_MAX : limit);
  if (afresh) AllowHugePages(limit == 0 || limit >= kLeastLimitForHugePages);
  ProcessMemory memory = ProcessMemory::Measure();
  fragmented_ = memory.active - memory.allocated > std::max(kMinFragmentedBytes, memory.allocated / 16);
  if (limit == 0) return budget_.store(INT64_MAX);

  // The allocator's free pages are not the data's to pay for, so they go first.
  const int64_t tolerance = limit / 32;
  if (static_cast<int64_t>(memory.anonymous) > limit + tolerance &&
      memory.anonymous > memory.active + std::max(tolerance, kLeastWorthReleasing)) {
    ReleaseFreeMemory();
    memory = ProcessMemory::Measure();
  }
  const int64_t excess = static_cast<int64_t>(memory.anonymous) - limit;
  int64_t next = DataBytes() - excess;
  // Evicting leaves holes before it frees pages, so the budget falls slowly and only past a margin.
  if (excess > 0 && !afresh) next = budget() - (excess > tolerance ? std::min(excess / 2, tolerance) : 0);
  // A limit that the bare process would fill still leaves half to the data.
  budget_ = std::clamp(next, limit / 2, limit);
}

bool MemoryGovernor::IsOver(size_t worker) {
  Gauge& gauge = gauges_[worker];
  const int64_t own = ThreadDataBytes();
  const int64_t drift = own - gauge.own;
  if (std::abs(drift) < kGaugeDriftBytes && gauge.total + drift < budget()) {
    gauge.had_room = true;
    return false;
  }
  gauge.total = DataBytes();
  gauge.own = own;
  gauge.had_room |= gauge.total < budget();
  store_.set_memory_is_short(gauge.total >= budget() - budget() / 8);
  return gauge.total >= budget();
}

MemoryGovernor::Room MemoryGovernor::MakeRoom(Workplace& place) {
  const std::lock_guard lock(mutex_);
  for (unsigned step = 0; step < kStepsPerCall; ++step) {
    if (!IsOver(place.transaction.worker())) return Room::kEnough;
    const Room room = Relieve(place);
    if (room == Room::kNone && StoredBytes() < budget()) return Room::kEnough;
    if (room != Room::kEnough) return room;
  }
  return Room::kSoon;
}

MemoryGovernor::Room MemoryGovernor::Relieve(Workplace& place) {
  if (store_.graveyard().Step()) return Room::kEnough;
  // Recovery may not delete anything, and has no log to say so in.
  const bool evicts =
      settings_.eviction != EvictionPolicy::kNoEviction && place.loop != nullptr && !store_.is_replica();
  if (spiller_ && (!evicts || settings_.max_disk > 0)) {
    // A round that finds nothing proves nothing if values have come in since it began, perhaps behind the
    // hand.
    const bool had_room = std::exchange(gauges_[place.transaction.worker()].had_room, false);
    const int64_t bytes = StoredBytes();
    if (had_room || bytes > least_bytes_ + budget() / 64) {
      spiller_->TryAgain();
      least_bytes_ = bytes;
    }
    least_bytes_ = std::min(least_bytes_, bytes);
    if (!spiller_->exhausted())
      return spiller_->Step(place, /*may_write=*/!disk_->is_out_of_room()) ? Room::kEnough : Room::kSoon;
  }
  if (!evicts || !evictor_.HasCandidates(settings_.eviction)) {
    // The log, a checkpoint or a reply may be holding the last reference to values that have left.
    const bool may_be_pinned = spiller_ && !evicts && ticks_exhausted_ < kTicksBeforeRefusing;
    return may_be_pinned || store_.graveyard().size() > 0 ? Room::kSoon : Room::kNone;
  }
  evictor_.Step(place, settings_.eviction);
  return Room::kEnough;
}

void MemoryGovernor::Tick(Workplace& place) {
  Gauge& gauge = gauges_[place.transaction.worker()];
  gauge.total = DataBytes();
  gauge.own = ThreadDataBytes();
  if (place.transaction.worker() != 0) return;
  const std::lock_guard lock(mutex_);
  AdjustBudget(/*afresh=*/false);
  ticks_exhausted_ = spiller_ && spiller_->exhausted() && DataBytes() >= budget() ? ticks_exhausted_ + 1 : 0;
  store_.set_memory_is_short(DataBytes() >= budget() - budget() / 8);
}

bool MemoryGovernor::Step(Workplace& place) {
  const bool over = IsOver(place.transaction.worker());
  const bool over_disk = disk_ != nullptr && disk_->cache_is_too_large() && !store_.is_replica();
  if (!over && !over_disk) return false;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  if (over_disk && disk_->CacheStillTooLarge() && evictor_.HasCandidates(settings_.eviction)) {
    evictor_.Step(place, settings_.eviction);
    return true;
  }
  return over && Relieve(place) == Room::kEnough;
}

}  // namespace cairn
