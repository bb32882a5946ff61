#include "core/types/ordered_scan.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "core/types/cursor_table.h"

namespace cairn {
namespace {

constexpr uint64_t kHandleMask = (uint64_t{1} << CursorTable::kHandleBits) - 1;
constexpr uint64_t kMaxStarts = (uint64_t{1} << (53 - CursorTable::kHandleBits)) - 1;
static_assert(CursorTable::kHandleBits >= kScanBits);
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

// One step of a scan.
class Step {
 public:
  Step(CursorTable::Owner owner, uint64_t cursor, size_t count, std::string_view prefix)
      : owner_(owner), range_(ByteRange::Prefixed(prefix)) {
    const std::optional<std::string> place =
        cursor == 0 ? std::nullopt : Cursors().Find(owner, cursor & kHandleMask);
    if (place) range_.RaiseFrom(*place);
    starts_ = std::clamp<uint64_t>((cursor >> CursorTable::kHandleBits) + (place ? 0 : 1), 1, kMaxStarts);
    left_ = std::min<size_t>(count, UINT32_MAX) << (starts_ - 1);
  }

  const ByteRange& range() const { return range_; }
  // One name past the step nearly always gives a place to stop.
  size_t expected() const { return left_ + 1; }

  // Whether the next name belongs to this step.
  bool Takes(std::string_view name) {
    if (left_ == 0) {
      const std::string_view between = PlaceBetween(last_, name);
      if (between.size() <= kMaxPlaceBytes) place_ = between;
      if (place_) return false;
    }
    if (left_ == 0 || --left_ == 0) last_ = name.substr(0, kMaxPlaceBytes);
    return true;
  }
  uint64_t NextCursor() {
    return place_ ? starts_ << CursorTable::kHandleBits | Cursors().Add(owner_, *std::move(place_)) : 0;
  }

 private:
  const CursorTable::Owner owner_;
  ByteRange range_;
  uint64_t starts_;
  size_t left_;
  std::string last_;
  std::optional<std::string> place_;
};

}  // namespace

uint64_t ScanHash(const Hash& hash, uint64_t cursor, size_t count, std::string_view prefix,
                  absl::FunctionRef<void(const Item&)> visit) {
  const auto visit_live = [&](const Item& field) {
    if (hash.IsLive(field)) visit(field);
    return true;
  };
  if (!hash.stored().is_tree()) {
    hash.stored().ForEach(visit_live);
    return 0;
  }
  Step step({hash.key().keyspace_id(), hash.key().hashed_name().hash}, cursor, count, prefix);
  hash.stored().WalkRange(step.range(), Direction::kForward, step.expected(),
                          [&](const Item& field) { return step.Takes(field.key) && visit_live(field); });
  return step.NextCursor();
}

std::optional<uint64_t> ScanKeysInOrder(Transaction& store, uint64_t cursor, size_t count,
                                        std::string_view prefix, Transaction::KeyVisitor visit) {
  Step step({store.space().KeyspaceIdOf(store.db())}, cursor, count, prefix);
  const bool is_ordered = store.WalkInOrder(step.range(), Direction::kForward, [&](const Entry& entry) {
    if (!step.Takes(entry.name())) return false;
    visit(entry);
    return true;
  });
  return is_ordered ? std::optional(step.NextCursor()) : std::nullopt;
}

}  // namespace cairn
