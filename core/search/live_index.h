// An index that all workers share, and the committed changes that it has yet to take in.
//
// A commit only queues its changes, so nobody waits for the index while holding a lock that a
// search might want. Whoever reads it first takes them in.
//
// Invariant: a reader sees every transaction that committed before it began, whole, and nothing of
// one that has not committed unless it is that transaction. Any thread may call it.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "core/store/follower.h"
#include "core/store/partition.h"

namespace cairn::search {

struct Change {
  std::string id;
  std::optional<std::string> value;  // Nothing erases it.
};

class LiveIndex : public Derived {
 public:
  using Reading = std::shared_lock<std::shared_mutex>;

  // False while it is being built from what the store already held.
  bool loaded() const { return loaded_.load(std::memory_order_acquire); }
  void MarkLoaded() { loaded_.store(true, std::memory_order_release); }

  // With the locks of the changed keys. A reply that shows the changes must wait for `group`.
  void Enqueue(std::vector<Change> changes, GroupNumber group);
  GroupNumber group() const { return group_.load(std::memory_order_acquire); }

  // Between these two a transaction has queued changes that it may yet undo, in order to search them.
  void BeginTentative() { visible_from_ = UINT64_MAX; }
  void EndTentative() { visible_from_ = enqueued_.load(); }

  // Takes in all that is queued.
  void CatchUp();
  // Takes in a little, unless the index is in use. Returns whether more is left.
  bool CatchUpBriefly();

  // It owns no lock if another transaction's tentative changes would show.
  Reading Read(bool may_see_tentative);

 protected:
  // One thread at a time, with no reader.
  virtual void Put(std::string_view id, std::string_view value) = 0;
  virtual void Erase(std::string_view id) = 0;

 private:
  void ApplyThrough(uint64_t batch);

  std::shared_mutex mutex_;
  std::mutex queue_mutex_;
  std::list<std::vector<Change>> queue_;
  // These count batches.
  std::atomic<uint64_t> enqueued_ = 0;
  std::atomic<uint64_t> applied_ = 0;
  std::atomic<uint64_t> visible_from_ = 0;
  std::atomic<GroupNumber> group_ = 0;
  std::atomic<bool> loaded_ = false;
};

}  // namespace cairn::search
