#include "core/types/hash.h"

#include <limits>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"

namespace cairn {
namespace {

// Enough for any flat hash, in which a field that returns must take the last place.
constexpr size_t kReclaimedOnOpening = 512;

}  // namespace

size_t Hash::Create(std::span<const std::string_view> words) {
  absl::InlinedVector<Item, 32> fields;
  for (size_t i = 0; i < words.size(); i += 2) fields.push_back({words[i], words[i + 1]});
  fields_.AddAll(fields);
  for (const Item& field : fields) key().Mention(field.key);
  return fields_.size();
}

void Hash::ReclaimSome() {
  if (fields_.EraseExpired(kReclaimedOnOpening) < kReclaimedOnOpening) return;
  has_expired_ = true;
  // The search for a live field drops what it passes, by whole pages, so that none repeats it.
  size_t passed = 0;
  fields_.ForEach([&](const Item& field) {
    if (IsLive(field)) return false;
    key().Mention(field.key);
    ++passed;
    return true;
  });
  if (passed == 0) return;
  fields_.EraseRange(0, passed);
  key().transaction().stats().expired_items.Add(passed);
  Notify("hexpired");
}

const Collection& Hash::Settled() {
  if (has_expired_) fields_.EraseExpired(std::numeric_limits<size_t>::max());
  has_expired_ = false;
  return fields_;
}

size_t Hash::EraseRange(const ByteRange& range) {
  Settled();
  std::vector<std::string> told;
  if (key().tells_fields()) {
    fields_.WalkRange(range, Direction::kForward, SIZE_MAX, [&](const Item& field) {
      told.emplace_back(field.key);
      return true;
    });
  }
  const size_t erased = fields_.EraseRange(range);
  for (const std::string& name : told) key().Mention(name);
  return erased;
}

void Hash::SetDeadline(const Item& field, Deadline deadline) {
  const std::string name(field.key);
  const std::string value(field.value);
  fields_.Put({name, value, deadline});
  key().Mention(name);
}

}  // namespace cairn
