// An item of a collection, and the orders that items are kept in.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <string_view>

#include "io/bytes.h"

namespace cairn {

// Milliseconds since the Unix epoch. Something is expired once the time is past its deadline.
using Deadline = int64_t;
inline constexpr Deadline kNever = std::numeric_limits<Deadline>::max();

// A list's items have only values and a set's only keys.
struct Item {
  std::string_view key;
  std::string_view value;
  Deadline deadline = kNever;

  size_t bytes() const { return key.size() + value.size(); }
  bool operator==(const Item&) const = default;
};

enum class Order : uint8_t {
  kPosition,  // As placed.
  kKey,       // By the key's bytes.
  kHash,      // By ItemHash(key), then the key's bytes.
  kValue,     // By the value, which is eight bytes, then the key's bytes.
};

// A place in an order. `rank` is the hash under kHash, the value read as a big-endian number under
// kValue, and zero under kKey.
struct SortKey {
  uint64_t rank = 0;
  std::string_view key;

  auto operator<=>(const SortKey&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm.
};

// Part of the data format. Colliding keys cost one more comparison, so it needs no secret seed.
uint64_t ItemHash(std::string_view key);

inline SortKey SortKeyOf(Order order, const Item& item) {
  if (order == Order::kHash) return {ItemHash(item.key), item.key};
  if (order == Order::kValue) return {__builtin_bswap64(io::Load<uint64_t>(item.value.data())), item.key};
  return {0, item.key};
}

// The eight bytes of `key` from `offset`, padded with zeros, as a number that orders as they do.
inline uint64_t KeyWord(std::string_view key, size_t offset) {
  const auto word_at = [&](size_t at) { return __builtin_bswap64(io::Load<uint64_t>(key.data() + at)); };
  if (offset + 8 <= key.size()) return word_at(offset);
  if (offset >= key.size()) return 0;
  if (key.size() >= 8) return word_at(key.size() - 8) << 8 * (offset + 8 - key.size());
  uint64_t word = 0;
  for (size_t i = offset; i < key.size(); ++i) {
    word |= uint64_t{static_cast<uint8_t>(key[i])} << (56 - 8 * (i - offset));
  }
  return word;
}

}  // namespace cairn
