#include "core/store/name_index.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>

#include "core/pages/prefetch.h"
#include "core/store/hash.h"

namespace cairn {
namespace {

constexpr size_t kLeavesFreedAtOnce = 256;
constexpr auto kIgnoreOld = [](const Item&) {};

// The leaves never leave memory.
class NoDisk final : public Pager {
  PageRef Read(std::span<const Address>) override { std::abort(); }
  bool HasRoom() const override { return true; }
};
NoDisk no_disk;

}  // namespace

NameIndex::NameIndex(size_t workers) : shards_(std::bit_ceil(workers)) {}

NameIndex::Shard& NameIndex::ShardOf(uint64_t hash) {
  return shards_[PartitionOf(hash) & (shards_.size() - 1)];
}

void NameIndex::Add(uint64_t hash, std::string_view name) {
  Shard& shard = ShardOf(hash);
  const std::lock_guard lock(shard.lock);
  shard.names.Put({.key = name}, no_disk, kIgnoreOld);
}

void NameIndex::Remove(uint64_t hash, std::string_view name) {
  Shard& shard = ShardOf(hash);
  const std::lock_guard lock(shard.lock);
  shard.names.Erase({.key = name}, no_disk, kIgnoreOld);
}

void NameIndex::Prefetch(uint64_t hash, std::string_view name) {
  Shard& shard = ShardOf(hash);
  const std::lock_guard lock(shard.lock);
  if (const Page* const leaf = shard.names.LeafFor({.key = name}).page()) PrefetchBytes(leaf, kLeafBytes);
}

void NameIndex::Walk(const ByteRange& range, Direction direction,
                     absl::FunctionRef<bool(std::string_view)> visit) {
  const bool forward = direction == Direction::kForward;
  struct Source {
    Tree::Cursor cursor;
    size_t left;
  };
  std::vector<Source> sources;
  sources.reserve(shards_.size());
  std::vector<Source*> heap;
  for (Shard& shard : shards_) {
    const ItemSpan span = ItemSpan::Of(range, shard.names.size(), [&](std::string_view name) {
      return shard.names.LowerBound({.key = name}, no_disk);
    });
    if (span.count == 0) continue;
    sources.push_back(
        {shard.names.Seek(forward ? span.first : span.first + span.count - 1, 0, no_disk), span.count});
    heap.push_back(&sources.back());
  }
  const auto comes_later = [&](const Source* a, const Source* b) {
    return (a->cursor.item().key > b->cursor.item().key) == forward;
  };
  std::make_heap(heap.begin(), heap.end(), comes_later);
  while (!heap.empty() && visit(heap.front()->cursor.item().key)) {
    std::pop_heap(heap.begin(), heap.end(), comes_later);
    Source& source = *heap.back();
    if (--source.left == 0) {
      heap.pop_back();
      continue;
    }
    forward ? source.cursor.Next() : source.cursor.Previous();
    std::push_heap(heap.begin(), heap.end(), comes_later);
  }
}

bool NameIndex::Dismantle() {
  return std::any_of(shards_.begin(), shards_.end(),
                     [](Shard& shard) { return shard.names.Dismantle(kLeavesFreedAtOnce); });
}

}  // namespace cairn
