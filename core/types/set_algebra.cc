#include "core/types/set_algebra.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"

namespace cairn {
namespace {

// Walking one beside the other beats looking up each item, unless it is this many times larger.
constexpr size_t kMostSkipped = 4;

// Names must be asked for in order of hash.
std::optional<Item> AdvanceTo(Tree::Cursor& cursor, std::string_view name) {
  std::optional<SortKey> target;
  for (; cursor.valid(); cursor.Next()) {
    const Item item = cursor.item();
    if (io::Equal(item.key, name)) return item;
    if (!target) target = SortKeyOf(Order::kHash, {.key = name});
    if (*target < SortKeyOf(Order::kHash, item)) break;
  }
  return std::nullopt;
}

}  // namespace

void ForEachInAll(std::span<const Collection> operands,
                  absl::FunctionRef<bool(std::span<const Item>)> visit) {
  std::vector<Item> items(operands.size());
  const Collection& first = operands.front();
  std::vector<std::optional<Tree::Cursor>> beside(operands.size());
  for (size_t i = 1; i < operands.size() && first.is_large_set(); ++i) {
    if (operands[i].is_large_set() && operands[i].size() <= kMostSkipped * first.size())
      beside[i] = operands[i].Begin();
  }
  first.ForEach([&](const Item& item) {
    items.front() = item;
    for (size_t i = 1; i < operands.size(); ++i) {
      const std::optional<Item> found =
          beside[i] ? AdvanceTo(*beside[i], item.key) : operands[i].Find(item.key);
      if (!found) return true;
      items[i] = *found;
    }
    return visit(items);
  });
}

int64_t CountInAll(std::span<const Collection> operands, int64_t limit) {
  int64_t count = 0;
  ForEachInAll(operands, [&](std::span<const Item>) { return ++count != limit; });
  return count;
}

void ForEachInFirstOnly(std::span<const Collection> operands, absl::FunctionRef<void(const Item&)> visit) {
  // Asking many small operands about every item would take their number times the first one's size,
  // so those are read once instead.
  constexpr size_t kFewOperands = 4;
  const Collection& first = operands.front();
  absl::flat_hash_set<std::string> excluded;
  std::vector<const Collection*> asked;
  for (const Collection& other : operands.subspan(1)) {
    if (operands.size() <= kFewOperands || other.size() > first.size()) {
      asked.push_back(&other);
    } else {
      other.ForEach([&](const Item& item) {
        if (first.Find(item.key)) excluded.emplace(item.key);
      });
    }
  }
  first.ForEach([&](const Item& item) {
    const auto has_it = [&](const Collection* other) { return other->Find(item.key).has_value(); };
    if (!excluded.contains(absl::string_view(item.key.data(), item.key.size())) &&
        std::none_of(asked.begin(), asked.end(), has_it)) {
      visit(item);
    }
  });
}

}  // namespace cairn
