// The names of an ordered keyspace's keys, sorted. It is derived from the index, and never written.
//
// There are about as many trees as workers, each with its own lock, so that writers seldom meet. A
// change needs the lock of the name's partition, and a walk needs every partition's.
#pragma once

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/pages/byte_range.h"
#include "core/pages/tree.h"
#include "io/spin_lock.h"

namespace cairn {

class NameIndex {
 public:
  explicit NameIndex(size_t workers);

  // Both do nothing if it is so already.
  void Add(uint64_t hash, std::string_view name);
  void Remove(uint64_t hash, std::string_view name);
  // For a name that is about to be added.
  void Prefetch(uint64_t hash, std::string_view name);

  // While `visit` returns true. It must not add or remove keys.
  void Walk(const ByteRange& range, Direction direction, absl::FunctionRef<bool(std::string_view)> visit);

  // Frees a part of one that is being discarded. Returns whether there is more.
  bool Dismantle();

 private:
  // These leaves are never read from disk, and in a small one an insertion moves fewer cache lines.
  static constexpr uint16_t kLeafBytes = 1280 - sizeof(Page);

  struct alignas(64) Shard {
    io::SpinLock lock;
    Tree names{Order::kKey, kLeafBytes};
  };

  Shard& ShardOf(uint64_t hash);

  std::vector<Shard> shards_;
};

}  // namespace cairn
