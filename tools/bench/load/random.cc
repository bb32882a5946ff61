#include "tools/bench/load/random.h"

#include <algorithm>
#include <cmath>

namespace cairn::bench {

Zipf::Zipf(uint64_t size, double exponent)
    : size_(static_cast<double>(size)),
      exponent_(exponent),
      lowest_area_(Area(1.5) - 1),
      highest_area_(Area(size_ + 0.5)) {}

uint64_t Zipf::Draw(Random& random) const {
  while (true) {
    const double area = lowest_area_ + random.Fraction() * (highest_area_ - lowest_area_);
    const double x = InverseArea(area);
    const double rank = std::clamp(std::round(x), 1.0, size_);
    if (x >= rank || area >= Area(rank + 0.5) - std::pow(rank, -exponent_)) {
      return static_cast<uint64_t>(rank) - 1;
    }
  }
}

double Zipf::Area(double x) const {
  const double power = 1 - exponent_;
  return power == 0 ? std::log(x) : std::expm1(power * std::log(x)) / power;
}

double Zipf::InverseArea(double area) const {
  const double power = 1 - exponent_;
  return std::exp(power == 0 ? area : std::log1p(power * area) / power);
}

}  // namespace cairn::bench
