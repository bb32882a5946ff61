// Containers whose memory counts as the data's, for what is derived from it.
#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/pages/memory.h"

namespace cairn {

template <typename T>
struct CountedAllocator {
  using value_type = T;

  CountedAllocator() = default;
  template <typename U>
  CountedAllocator(const CountedAllocator<U>&) {}  // NOLINT: containers convert it.

  // NOLINTBEGIN(bugprone-sizeof-expression): containers allocate pointers too.
  T* allocate(size_t count) { return static_cast<T*>(Allocate(count * sizeof(T))); }
  void deallocate(T* block, size_t count) { Free(block, count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const CountedAllocator&) const { return true; }
};

using CountedString = std::basic_string<char, std::char_traits<char>, CountedAllocator<char>>;
template <typename T>
using CountedVector = std::vector<T, CountedAllocator<T>>;
template <typename T>
using CountedDeque = std::deque<T, CountedAllocator<T>>;
template <typename K, typename V>
using CountedMap =
    absl::flat_hash_map<K, V, absl::Hash<K>, std::equal_to<K>, CountedAllocator<std::pair<const K, V>>>;

// Gives memory back once most of a hash table is empty.
template <typename Table>
void ShrinkIfSparse(Table& table) {
  if (table.size() < table.capacity() / 4) table.rehash(0);
}

}  // namespace cairn
