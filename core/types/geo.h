// Places on a spherical Earth, kept in a sorted set under 52-bit geohashes.
//
// A geohash interleaves the bits of a cell's row and column, so every coarser cell is one range of
// scores. The arithmetic is ordered to give Redis's scores and distances to the last bit.
#pragma once

#include <array>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/store/collection.h"

namespace cairn::geo {

// In degrees.
struct Point {
  // Whether it is on the square Web Mercator map.
  bool valid() const;

  double longitude = 0;
  double latitude = 0;
};

// Of a valid point.
double ToScore(Point point);
// The middle of the score's cell. Any score gives a valid point.
Point FromScore(double score);
// The standard geohash, whose latitudes reach the poles.
std::array<char, 11> ToText(Point point);

double MetersBetween(Point a, Point b);

// A circle or a box around a point. Its lengths are in `unit`s.
struct Area {
  Point center;
  std::optional<double> radius;
  double width = 0;
  double height = 0;
  double unit = 1;  // In meters.
};

// Visits the members in the area, with their distances in meters, until `visit` returns false.
void Search(const Collection& set, const Area& area, absl::FunctionRef<bool(const Item&, double)> visit);

}  // namespace cairn::geo
