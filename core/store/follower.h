// How indexes that are derived from the data follow it, whoever changes it.
//
// The store tells its follower of every change to a vector set or to a key of an annex, as it is
// made and under the key's lock: by a command, expiry, eviction, replay or the undo log. Keys of
// other types cost it nothing. What the follower derives hangs on the tree or the keyspace that it
// comes from, so it is renamed, swapped and freed with them.
#pragma once

#include <memory>
#include <mutex>
#include <string_view>

#include "core/pages/item.h"
#include "io/spin_lock.h"

namespace cairn {

class Key;
class Transaction;

class Derived {
 public:
  virtual ~Derived() = default;
};

// Any thread may call it. A copy is empty, since the data that it goes with will differ.
class DerivedSlot {
 public:
  DerivedSlot() = default;
  DerivedSlot(const DerivedSlot&) {}
  DerivedSlot& operator=(const DerivedSlot&) = delete;

  template <typename T>
  std::shared_ptr<T> Get() const {
    const std::lock_guard lock(lock_);
    return std::static_pointer_cast<T>(derived_);
  }
  // Fills it unless it is full, and returns what stands.
  template <typename T>
  std::shared_ptr<T> Offer(std::shared_ptr<T> offered) {
    const std::lock_guard lock(lock_);
    if (!derived_) derived_ = std::move(offered);
    return std::static_pointer_cast<T>(derived_);
  }
  void Clear() {
    std::shared_ptr<Derived> old;
    const std::lock_guard lock(lock_);
    old.swap(derived_);
  }

 private:
  mutable io::SpinLock lock_;
  std::shared_ptr<Derived> derived_;
};

// What the follower has gathered from one transaction, and keeps to itself until that ends.
class Sequel {
 public:
  virtual ~Sequel() = default;
  // The locks are still held. Unless `committed`, the follower has also been told of the undoing.
  virtual void End(Transaction& transaction, bool committed) = 0;
};

// Neither call throws or changes a key.
class Follower {
 public:
  // `item` is null if it was erased.
  virtual void OnItem(const Key& key, std::string_view name, const Item* item) = 0;
  // The key has gone, or has a value that came otherwise than item by item.
  virtual void OnValue(const Key& key) = 0;

 protected:
  ~Follower() = default;
};

}  // namespace cairn
