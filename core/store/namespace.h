// Sixteen databases and the limits on them. Names and users belong to the layers above.
//
// A keyspace appears under any one partition's lock. It is removed or swapped, and limits change,
// only while every partition is locked.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string_view>

#include "core/store/allowance.h"
#include "core/store/keyspace.h"

namespace cairn {

using persistence::KeyspaceId;
using NamespaceId = uint32_t;
using Database = uint8_t;

inline constexpr Database kDatabases = 16;
inline constexpr NamespaceId kDefaultNamespace = 0;
// Holds the server's own definitions, as ordinary keys that no client can reach.
inline constexpr NamespaceId kCatalogNamespace = 1;

// A namespace's annex is a second one, which no client can reach. Its key holds what is attached to
// the record of the same name and database, so one lock covers both, and it is deleted, renamed and
// copied with that record. Its bytes count against the owner's quota.
inline constexpr NamespaceId kAnnexBit = NamespaceId{1} << 27;
constexpr bool IsAnnex(NamespaceId id) { return (id & kAnnexBit) != 0; }
constexpr KeyspaceId AnnexOf(KeyspaceId id) { return id | kAnnexBit * kDatabases; }
// Keys of an annex that begin so belong to no record.
inline constexpr std::string_view kUnattachedPrefix{
    "\xff\0\xff"
    "index:",
    9};

// A snapshot is loaded into a twin of each namespace, which no client can reach, and adopted once it is
// whole.
inline constexpr NamespaceId kStagingBit = NamespaceId{1} << 26;
constexpr bool IsStaging(NamespaceId id) { return (id & kStagingBit) != 0; }
constexpr KeyspaceId TwinOf(KeyspaceId id) { return id ^ kStagingBit * kDatabases; }

// Zero is no limit.
struct Limits {
  int64_t max_keys = 0;
  int64_t max_bytes = 0;
  int64_t writes_per_second = 0;
  int64_t burst = 0;

  bool operator==(const Limits&) const = default;
};

struct Quota {
  Limits limits;
  std::optional<Allowance> keys;
  std::optional<Allowance> bytes;
  std::optional<RateLimit> rate;
  bool dropped = false;  // The namespace is gone, and takes no more writes.

  bool caps_size() const { return keys || bytes; }
};

class Namespace {
 public:
  struct Refusals {
    std::atomic<uint64_t> keys = 0;
    std::atomic<uint64_t> bytes = 0;
    std::atomic<uint64_t> rate = 0;
  };

  explicit Namespace(NamespaceId id) : id_(id) {}

  NamespaceId id() const { return id_; }
  KeyspaceId KeyspaceIdOf(Database db) const { return id_ * kDatabases + db; }
  // Null while the database has never held a key.
  Keyspace* keyspace(Database db) const { return keyspaces_[db].load(std::memory_order_acquire); }

  // Null until something has been attached.
  Namespace* annex() const { return annex_.load(std::memory_order_acquire); }

  // Both need a partition's lock. The quota is null when nothing is limited.
  Quota* quota() const { return quota_.get(); }
  Usage usage() const {
    Usage sum;
    for (Database db = 0; db < kDatabases; ++db) {
      if (const Keyspace* present = keyspace(db)) sum += present->usage();
    }
    if (annex() != nullptr) sum.bytes += annex()->usage().bytes;
    return sum;
  }

  // Whether its keyspaces keep their names in order. It needs a partition's lock.
  bool ordered() const { return ordered_; }

  Refusals& refusals() { return refusals_; }

  // While anyone has asked, a transaction's news lists every changed key, watched or not.
  void AddChangeListener(int change) { change_listeners_ += change; }
  bool lists_all_changes() const { return change_listeners_.load(std::memory_order_relaxed) > 0; }

 private:
  friend class Store;

  const NamespaceId id_;
  std::atomic<int> change_listeners_ = 0;
  std::shared_ptr<Quota> quota_;  // An annex shares its owner's.
  std::atomic<Namespace*> annex_ = nullptr;
  std::array<std::atomic<Keyspace*>, kDatabases> keyspaces_{};
  std::array<std::shared_ptr<Keyspace>, kDatabases> owned_;  // Under the store's mutex.
  std::shared_ptr<Namespace> owned_annex_;                   // The same.
  std::atomic<bool> ordered_ = false;
  Refusals refusals_;
};

}  // namespace cairn
