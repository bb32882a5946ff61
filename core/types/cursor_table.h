// Gives integer handles to places in ordered collections, whose names do not fit in a cursor.
// Any thread may call it.
//
// It is bounded in entries and in bytes, and forgets the oldest. A handle can be presented many times,
// but from the first it competes only with other used ones, so fast scans never push out a slow one.
#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <random>
#include <string>

#include "absl/container/flat_hash_map.h"

namespace cairn {

class CursorTable {
 public:
  static constexpr unsigned kHandleBits = 48;

  // The key that a handle is good for.
  struct Owner {
    uint64_t keyspace = 0;
    uint64_t name_hash = 0;

    bool operator==(const Owner&) const = default;
  };

  // The bounds hold for unused and for used handles separately.
  CursorTable(size_t max_entries, size_t max_bytes) : max_entries_(max_entries), max_bytes_(max_bytes) {}

  // The handle is random, and not zero.
  uint64_t Add(Owner owner, std::string place);
  std::optional<std::string> Find(Owner owner, uint64_t handle);

 private:
  struct Cursor {
    uint64_t handle = 0;
    Owner owner;
    std::string place;
    bool used = false;
  };
  struct Queue {
    std::list<Cursor> cursors;  // Oldest first.
    size_t bytes = 0;
  };

  void Trim(Queue& queue);

  const size_t max_entries_;
  const size_t max_bytes_;
  std::mutex mutex_;
  std::random_device random_;
  Queue unused_;
  Queue used_;
  absl::flat_hash_map<uint64_t, std::list<Cursor>::iterator> by_handle_;
};

}  // namespace cairn
