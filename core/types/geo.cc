#include "core/types/geo.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "core/types/sorted_set.h"

namespace cairn::geo {
namespace {

constexpr int kFinestLevel = 26;
constexpr double kEarthRadius = 6372797.560856;
constexpr double kHalfEquator = 20037726.37;
constexpr double kDegree = std::numbers::pi / 180;

// From -limit to limit, in 2^level equal parts.
struct Axis {
  uint32_t PartOf(double degrees, int level) const {
    return static_cast<uint32_t>(std::ldexp((degrees + limit) / (2 * limit), level));
  }
  double StartOf(double part, int level) const { return -limit + std::ldexp(part, -level) * (2 * limit); }
  double MiddleOf(double part) const {
    return std::clamp((StartOf(part, kFinestLevel) + StartOf(part + 1, kFinestLevel)) / 2, -limit, limit);
  }

  double limit;
};
constexpr Axis kLongitudes{180};
constexpr Axis kLatitudes{85.05112878};
constexpr Axis kAllLatitudes{90};

// Mask i has runs of 2^i ones and as many zeros.
constexpr std::array<uint64_t, 6> kRuns = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                           0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};

uint64_t ToEvenBits(uint64_t bits) {
  for (int i = 4; i >= 0; --i) bits = (bits | bits << (1 << i)) & kRuns[i];
  return bits;
}

uint32_t FromEvenBits(uint64_t bits) {
  bits &= kRuns[0];
  for (int i = 0; i <= 4; ++i) bits = (bits | bits >> (1 << i)) & kRuns[i + 1];
  return static_cast<uint32_t>(bits);
}

struct Cell {
  static Cell Of(Point point, int level, Axis latitudes = kLatitudes) {
    return {kLongitudes.PartOf(point.longitude, level), latitudes.PartOf(point.latitude, level), level};
  }

  uint64_t hash() const { return ToEvenBits(column) << 1 | ToEvenBits(row); }
  double west() const { return kLongitudes.StartOf(column, level); }
  double east() const { return kLongitudes.StartOf(column + 1, level); }
  double south() const { return kLatitudes.StartOf(row, level); }
  double north() const { return kLatitudes.StartOf(row + 1, level); }

  // Wraps around the map.
  Cell Moved(int eastward, int northward) const {
    const auto move = [&](uint32_t part, int by) {
      return by == 0 ? part : (part + by) & ((1U << level) - 1);
    };
    return {move(column, eastward), move(row, northward), level};
  }

  bool operator==(const Cell&) const = default;

  uint32_t column;
  uint32_t row;
  int level;
};

double MetersBetweenLatitudes(double a, double b) {
  return kEarthRadius * std::abs(b * kDegree - a * kDegree);
}

// The level whose cells are about as large as the area.
int LevelFor(const Area& area) {
  const double half_diagonal =
      std::sqrt(area.width / 2 * (area.width / 2) + area.height / 2 * (area.height / 2));
  double reach = area.radius.value_or(half_diagonal) * area.unit;
  if (reach == 0) return kFinestLevel;
  int level = -1;
  for (; reach < kHalfEquator; ++level) reach *= 2;
  // Cells narrow towards the poles.
  for (const double latitude : {66, 80}) level -= std::abs(area.center.latitude) > latitude ? 1 : 0;
  return std::clamp(level, 1, kFinestLevel);
}

// The centre's cell and those of its neighbours that the area may reach.
absl::InlinedVector<Cell, 9> CellsCovering(const Area& area) {
  const Point center = area.center;
  const double rise = area.unit * area.radius.value_or(area.height / 2) / kEarthRadius / kDegree;
  const double poleward = center.latitude < 0 ? center.latitude - rise : center.latitude + rise;
  const double run = area.unit * area.radius.value_or(area.width / 2) / kEarthRadius /
                     std::cos(poleward * kDegree) / kDegree;
  const Point low{center.longitude - run, center.latitude - rise};
  const Point high{center.longitude + run, center.latitude + rise};

  Cell middle = Cell::Of(center, LevelFor(area));
  const bool too_fine =
      middle.Moved(0, 1).north() < high.latitude || middle.Moved(0, -1).south() > low.latitude ||
      middle.Moved(1, 0).east() < high.longitude || middle.Moved(-1, 0).west() > low.longitude;
  if (too_fine && middle.level > 1) middle = Cell::Of(center, middle.level - 1);

  // This is the order of an unsorted reply.
  constexpr std::pair<int, int> kMoves[] = {{0, 0}, {0, 1},  {0, -1}, {1, 0},  {-1, 0},
                                            {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
  absl::InlinedVector<Cell, 9> cells;
  for (const auto& [eastward, northward] : kMoves) {
    const bool out_of_reach = (northward > 0 && middle.north() > high.latitude) ||
                              (northward < 0 && middle.south() < low.latitude) ||
                              (eastward > 0 && middle.east() > high.longitude) ||
                              (eastward < 0 && middle.west() < low.longitude);
    if (out_of_reach && middle.level > 1) continue;
    const Cell cell = middle.Moved(eastward, northward);
    if (std::find(cells.begin(), cells.end(), cell) == cells.end()) cells.push_back(cell);
  }
  return cells;
}

std::optional<double> MetersIfInside(const Area& area, Point point) {
  if (!area.radius &&
      (MetersBetweenLatitudes(point.latitude, area.center.latitude) > area.height * area.unit / 2 ||
       MetersBetween(point, {area.center.longitude, point.latitude}) > area.width * area.unit / 2)) {
    return std::nullopt;
  }
  const double meters = MetersBetween(area.center, point);
  if (area.radius && meters > *area.radius * area.unit) return std::nullopt;
  return meters;
}

}  // namespace

bool Point::valid() const {
  return std::abs(longitude) <= kLongitudes.limit && std::abs(latitude) <= kLatitudes.limit;
}

double ToScore(Point point) { return static_cast<double>(Cell::Of(point, kFinestLevel).hash()); }

Point FromScore(double score) {
  const uint64_t hash = std::abs(score) < 0x1p63 ? static_cast<int64_t>(score) : 0;
  return {kLongitudes.MiddleOf(FromEvenBits(hash >> 1)), kLatitudes.MiddleOf(FromEvenBits(hash))};
}

std::array<char, 11> ToText(Point point) {
  constexpr std::string_view kDigits = "0123456789bcdefghjkmnpqrstuvwxyz";
  const uint64_t hash = Cell::Of(point, kFinestLevel, kAllLatitudes).hash();
  std::array<char, 11> text{};
  for (int i = 0; i < 10; ++i) text[i] = kDigits[hash >> (2 * kFinestLevel - 5 * (i + 1)) & 31];
  text.back() = '0';  // Two bits are left, which is too few for a digit.
  return text;
}

// The haversine formula.
double MetersBetween(Point a, Point b) {
  const double across = std::sin((b.longitude * kDegree - a.longitude * kDegree) / 2);
  if (across == 0) return MetersBetweenLatitudes(a.latitude, b.latitude);
  const double from = a.latitude * kDegree;
  const double to = b.latitude * kDegree;
  const double along = std::sin((to - from) / 2);
  const double haversine = along * along + std::cos(from) * std::cos(to) * across * across;
  return 2 * kEarthRadius * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

void Search(const Collection& set, const Area& area, absl::FunctionRef<bool(const Item&, double)> visit) {
  bool goes_on = true;
  for (const Cell& cell : CellsCovering(area)) {
    const auto position_of = [&](uint64_t hash) {
      return PositionOf(set, ScoreCut{static_cast<double>(hash << 2 * (kFinestLevel - cell.level))});
    };
    const size_t first = position_of(cell.hash());
    set.Walk(first, position_of(cell.hash() + 1) - first, Direction::kForward, [&](const Item& member) {
      const std::optional<double> meters = MetersIfInside(area, FromScore(ScoreOf(member)));
      return goes_on = !meters || visit(member, *meters);
    });
    if (!goes_on) return;
  }
}

}  // namespace cairn::geo
