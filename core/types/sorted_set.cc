#include "core/types/sorted_set.h"

#include <cmath>

namespace cairn {

size_t PositionOf(const Collection& set, const NameCut& cut) {
  const size_t size = set.size();
  if (!cut.name || size == 0) return cut.after ? size : 0;
  const auto rank_at = [&](size_t position) { return SortKeyOf(Order::kValue, set.At(position)).rank; };
  size_t low = 0;
  if (const uint64_t rank = rank_at(0); rank == rank_at(size - 1)) {
    low = set.LowerBound({rank, *cut.name});
  } else {
    for (size_t high = size; low < high;) {
      const size_t middle = (low + high) / 2;
      if (set.At(middle).key < *cut.name) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
  }
  return cut.after && low < size && set.At(low).key == *cut.name ? low + 1 : low;
}

Result<std::optional<double>> ScoreWriter::Increment(std::string_view member, double step) {
  const std::optional<double> old = FindScore(set_, member);
  const double score = old ? *old + step : step;
  if (std::isnan(score) && !rule_.only_new) return Error("ERR resulting score is not a number (NaN)");
  return Write(member, old, score) ? std::optional(score) : std::nullopt;
}

bool ScoreWriter::Write(std::string_view member, std::optional<double> old, double score) {
  if (!rule_.Allows(old, score)) return false;
  if (old == score) return true;
  set_.Put({member, EncodedScore(score).bytes()});
  added_ += old ? 0 : 1;
  ++changed_;
  return true;
}

}  // namespace cairn
