#include "core/types/sample.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"

namespace cairn {

void PickDistinct(const Collection& items, size_t count, absl::FunctionRef<void(const Item&)> visit) {
  // A look-up by position costs about as much as walking past this many items.
  constexpr size_t kItemsPerLookUp = 8;
  const size_t size = items.size();
  if (count >= size) return items.ForEach(visit);
  const auto below = [&random = items.key().transaction().random()](size_t limit) {
    return std::uniform_int_distribution<size_t>(0, limit - 1)(random);
  };

  if (count >= size / kItemsPerLookUp) {
    size_t unseen = size;
    return items.ForEach([&](const Item& item) {
      if (below(unseen--) < count) {
        visit(item);
        --count;
      }
      return count > 0;
    });
  }
  absl::flat_hash_set<size_t> picked;
  while (picked.size() < count) picked.insert(below(size));
  std::vector<size_t> positions(picked.begin(), picked.end());
  std::sort(positions.begin(), positions.end());
  for (const size_t position : positions) items.Walk(position, 1, Direction::kForward, visit);
}

}  // namespace cairn
