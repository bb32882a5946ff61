// An item of a collection, and the orders that items are kept in.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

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

  auto operator<=>(const SortKey&) const = default;
};

// Part of the data format. Colliding keys cost one more comparison, so it needs no secret seed.
uint64_t ItemHash(std::string_view key);

SortKey SortKeyOf(Order order, const Item& item);

}  // namespace cairn
