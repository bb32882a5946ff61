#include "core/store/graveyard.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr uint64_t kBytesFreedAtOnce = 256 << 10;
constexpr size_t kItemsFreedAtOnce = 16 << 10;
constexpr size_t kLeavesPerStep = 1024;
constexpr size_t kEntriesPerStep = 2048;

}  // namespace

bool Graveyard::BuryTree(OwnedEntry entry) {
  const Tree& items = entry->trees().items;
  if (items.bytes() <= kBytesFreedAtOnce && items.size() <= kItemsFreedAtOnce) return false;
  const std::lock_guard lock(mutex_);
  entries_.push_back(std::move(entry));
  ++size_;
  return true;
}

void Graveyard::Bury(std::shared_ptr<Keyspace> keyspace) {
  const std::lock_guard lock(mutex_);
  keyspaces_.push_back(std::move(keyspace));
  ++size_;
}

void Graveyard::Bury(std::unique_ptr<NameIndex> names) {
  if (!names) return;
  const std::lock_guard lock(mutex_);
  names_.push_back(std::move(names));
  ++size_;
}

bool Graveyard::Step() {
  if (size() == 0) return false;
  std::unique_lock lock(mutex_);
  if (!names_.empty()) {
    if (names_.front()->Dismantle()) return true;
    names_.pop_front();
    --size_;
    return true;
  }
  if (!entries_.empty()) {
    OwnedEntry entry = std::move(entries_.front());
    entries_.pop_front();
    lock.unlock();
    Trees& trees = entry->trees();
    if ((trees.by_name && trees.by_name->Dismantle(kLeavesPerStep)) ||
        trees.items.Dismantle(kLeavesPerStep)) {
      lock.lock();
      entries_.push_front(std::move(entry));
    } else {
      ++freed_;
      --size_;
    }
    return true;
  }

  const auto unused = std::find_if(keyspaces_.begin(), keyspaces_.end(),
                                   [](const auto& keyspace) { return keyspace.use_count() == 1; });
  if (unused == keyspaces_.end()) return false;
  // Copying and dropping a reference orders this after the last other owner's use.
  std::shared_ptr<Keyspace> keyspace = *unused;
  keyspaces_.erase(unused);
  lock.unlock();
  Bury(keyspace->SetOrdered(false));
  size_t freed = 0;
  uint64_t keys = 0;
  const auto bury = [&](OwnedEntry entry) {
    const bool is_tree = entry->form() == Entry::Form::kTree;
    freed += is_tree ? 64 : 1;
    if (!is_tree || !BuryTree(std::move(entry))) ++keys;
  };
  bool more = true;
  while (more && freed < kEntriesPerStep) more = keyspace->Dismantle(bury);
  freed_ += keys;
  if (more) {
    lock.lock();
    keyspaces_.push_front(std::move(keyspace));
  } else {
    --size_;
  }
  return true;
}

}  // namespace cairn
