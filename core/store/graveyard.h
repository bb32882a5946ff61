// Frees dropped keyspaces and large collections in short steps, so that FLUSHALL and DEL take no
// longer for their size. Any worker may call it.
#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "core/store/keyspace.h"

namespace cairn {

class Graveyard {
 public:
  // A small entry is freed at once.
  void Bury(OwnedEntry entry) {
    if (entry->form() == Entry::Form::kTree) [[unlikely]]
      BuryTree(std::move(entry));
  }
  // It is taken apart once nothing else refers to it.
  void Bury(std::shared_ptr<Keyspace> keyspace);
  // It may be null.
  void Bury(std::unique_ptr<NameIndex> names);

  // Does well under a millisecond's work, and returns whether there was any.
  bool Step();
  size_t size() const { return size_.load(std::memory_order_relaxed); }
  // Keys, since the start.
  uint64_t freed() const { return freed_.load(std::memory_order_relaxed); }

 private:
  // False if it was small enough to free at once.
  bool BuryTree(OwnedEntry entry);

  std::mutex mutex_;
  std::deque<OwnedEntry> entries_;
  std::deque<std::unique_ptr<NameIndex>> names_;
  std::deque<std::shared_ptr<Keyspace>> keyspaces_;
  std::atomic<size_t> size_ = 0;
  std::atomic<uint64_t> freed_ = 0;
};

}  // namespace cairn
