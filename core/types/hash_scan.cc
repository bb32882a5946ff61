#include "core/types/hash_scan.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "core/types/cursor_table.h"

namespace cairn {
namespace {

constexpr uint64_t kHandleMask = (uint64_t{1} << CursorTable::kHandleBits) - 1;
constexpr uint64_t kMaxRestarts = (uint64_t{1} << (53 - CursorTable::kHandleBits)) - 1;
// A step does not end where its place would be longer than this.
constexpr size_t kMaxPlaceBytes = 64 << 10;

CursorTable& Cursors() {
  static auto* const table = new CursorTable(/*max_entries=*/64 << 10, /*max_bytes=*/8 << 20);
  return *table;
}

// The shortest name that is after `last` and not after `next`.
std::string_view PlaceBetween(std::string_view last, std::string_view next) {
  return next.substr(
      0, std::mismatch(last.begin(), last.end(), next.begin(), next.end()).first - last.begin() + 1);
}

}  // namespace

uint64_t ScanHash(const Hash& hash, uint64_t cursor, size_t count, std::string_view prefix,
                  absl::FunctionRef<void(const Item&)> visit) {
  const Collection& fields = hash.stored();
  const auto visit_live = [&](const Item& field) {
    if (hash.IsLive(field)) visit(field);
  };
  if (!fields.is_tree()) {
    fields.ForEach(visit_live);
    return 0;
  }

  const CursorTable::Owner owner{hash.key().keyspace_id(), hash.key().hashed_name().hash};
  std::optional<std::string> place =
      cursor == 0 ? std::string() : Cursors().Find(owner, cursor & kHandleMask);
  const uint64_t restarts = std::min((cursor >> CursorTable::kHandleBits) + (place ? 0 : 1), kMaxRestarts);
  const size_t size = fields.size();
  const size_t step = count > size >> restarts ? size : count << restarts;
  size_t position = fields.LowerBound({.key = std::max<std::string_view>(place.value_or(""), prefix)});

  // One field past the step nearly always gives a place to stop, so only that many are read ahead.
  const size_t end = position + step;
  std::string last;
  bool in_prefix = true;
  place.reset();
  const auto take = [&](const Item& field) {
    in_prefix = field.key.starts_with(prefix);
    if (!in_prefix) return false;
    if (position >= end) {
      const std::string_view between = PlaceBetween(last, field.key);
      if (between.size() <= kMaxPlaceBytes) place = between;
      if (place) return false;
    }
    if (++position >= end) last = field.key.substr(0, kMaxPlaceBytes);
    visit_live(field);
    return true;
  };
  for (size_t batch = step + 1; position < size && in_prefix && !place; batch = size) {
    fields.Walk(position, batch, Direction::kForward, take);
  }
  return place ? restarts << CursorTable::kHandleBits | Cursors().Add(owner, *std::move(place)) : 0;
}

}  // namespace cairn
