// The locks that one worker holds.
//
// Invariant: without the token, it never waits more than a few microseconds while it holds a lock.
// Where one thread has the store to itself, nothing is locked at all.
#pragma once

#include <array>
#include <bit>

#include "core/store/store.h"

namespace cairn {

class PartitionSet {
 public:
  void Add(size_t partition) { words_[partition / 64] |= uint64_t{1} << partition % 64; }
  bool operator==(const PartitionSet&) const = default;

  // In ascending order, while `visit` returns true. Returns whether it always did.
  template <typename Visit>
  bool AllOf(const Visit& visit) const {
    for (size_t word = 0; word < words_.size(); ++word) {
      for (uint64_t left = words_[word]; left != 0; left &= left - 1) {
        if (!visit(word * 64 + std::countr_zero(left))) return false;
      }
    }
    return true;
  }

 private:
  std::array<uint64_t, kPartitions / 64> words_{};
};

class LockSet {
 public:
  LockSet(Store& store, size_t worker, bool shared) : store_(store), holder_(worker + 1), shared_(shared) {}

  bool shared() const { return shared_; }
  bool has_token() const { return has_token_; }
  bool Holds(size_t partition) const {
    return !shared_ || store_.partition(partition).holder.load(std::memory_order_relaxed) == holder_;
  }

  // After a failure the caller releases everything, and tries again later.
  bool TryLock(size_t partition) { return !shared_ || Grab(partition) || TryHarder(partition); }
  // For work that may as well be left undone.
  bool TryLockAtOnce(size_t partition) { return Holds(partition) || Grab(partition); }
  bool TryLock(const PartitionSet& partitions) {
    return partitions.AllOf([this](size_t partition) { return TryLock(partition); });
  }
  // With no lock held. A `starving` worker gets the token before any that asks later.
  bool TryTakeToken(bool starving) {
    asked_ = true;
    return has_token_ = !shared_ || store_.token().TryTake(ticket_, starving);
  }
  // Takes the token and every lock, or nothing.
  bool TryLockAll(bool starving);

  // With the token.
  void Lock(size_t partition);
  void LockAll();

  // Lets go of the locks that were taken since held_count() was `count`. Nothing was changed under them.
  uint32_t held_count() const { return held_count_; }
  void ReleaseTo(uint32_t count) {
    for (; held_count_ > count; --held_count_) {
      store_.partition(held_[held_count_ - 1]).holder.store(0, std::memory_order_release);
    }
  }
  void Release() {
    ReleaseTo(0);
    if (has_token_) [[unlikely]]
      ReleaseToken();
  }

  // While it has a ticket, other workers wait for this one to take the token or to pass its turn.
  bool has_ticket() const { return ticket_.has_value(); }
  // Passes it unless the token was asked for since the last call.
  void PassUnwantedTurn() {
    if (!std::exchange(asked_, false)) store_.token().PassTurn(ticket_);
  }

  // Whether a change under these locks could make a blocked command need others.
  bool HoldsSpanningWaiters() const {
    for (size_t i = 0; i < held_count_; ++i) {
      if (store_.partition(held_[i]).has_spanning_waiters.load(std::memory_order_relaxed)) return true;
    }
    return false;
  }

 private:
  bool Grab(size_t partition) {
    uint16_t free = 0;
    if (!store_.partition(partition).holder.compare_exchange_strong(free, holder_,
                                                                    std::memory_order_acquire)) {
      return false;
    }
    held_[held_count_++] = partition;
    return true;
  }
  bool Await(size_t partition, unsigned tries);
  bool TryHarder(size_t partition);
  void ReleaseToken();

  Store& store_;
  const uint16_t holder_;
  const bool shared_;
  bool has_token_ = false;
  bool asked_ = false;
  uint32_t held_count_ = 0;
  Token::Ticket ticket_;
  std::array<uint16_t, kPartitions> held_{};
};

}  // namespace cairn
