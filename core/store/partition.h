// The lock over one range of hashes in every keyspace, and what orders the changes made under it.
// Only the lock's holder touches anything else here, apart from the flags of interests.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "persistence/manifest.h"
#include "persistence/record.h"

namespace cairn {

using persistence::GroupNumber;
using persistence::Version;

struct alignas(64) Partition {
  // The group that must be acknowledged before a client may see a change with this version. It may
  // name a later group than needed, for changes made during the last few.
  GroupNumber GroupOf(Version version) const {
    version = std::max(version, barrier);
    if (version <= settled_version) return 0;
    return version <= older_version ? older_group : latest_group;
  }

  void NotePublished(Version version, GroupNumber group, GroupNumber acknowledged) {
    if (group != latest_group && older_group <= acknowledged) {
      settled_version = older_version;
      older_version = clock;
      older_group = latest_group;
    }
    clock = std::max(clock, version);
    latest_group = group;
  }

  std::atomic<uint16_t> holder = 0;  // One more than the worker's number.
  bool written = false;              // By the holder's transaction.
  // Whether any key here is watched or awaited, and by a command that also needs another partition.
  std::atomic<bool> has_interests = false;
  std::atomic<bool> has_spanning_waiters = false;

  Version clock = 0;  // No change here has a later version.
  GroupNumber latest_group = 0;
  Version older_version = 0;
  GroupNumber older_group = 0;
  Version settled_version = 0;
  Version last_delete = 0;  // Stands for every missing key's version.
  Version barrier = 0;  // The last change to a whole keyspace, which every key here may have been part of.
};
static_assert(sizeof(Partition) == 64);

}  // namespace cairn
