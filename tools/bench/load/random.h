// Random numbers that depend on the seed alone, so every server meets the same keys. One thread.
#pragma once

#include <cstdint>

namespace cairn::bench {

// SplitMix64: about a nanosecond a draw, where the standard engines take several.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  uint64_t Below(uint64_t bound) { return (static_cast<__uint128_t>(Next()) * bound) >> 64; }
  double Fraction() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

 private:
  uint64_t state_;
};

// Draws n in [0, size) with a probability proportional to (n + 1)^-exponent, for any exponent above
// zero, in constant time and memory (Hörmann and Derflinger's rejection-inversion).
class Zipf {
 public:
  Zipf(uint64_t size, double exponent);

  uint64_t Draw(Random& random) const;

 private:
  // The integral of x^-exponent from 1, and its inverse.
  double Area(double x) const;
  double InverseArea(double area) const;

  double size_;
  double exponent_;
  double lowest_area_;
  double highest_area_;
};

}  // namespace cairn::bench
