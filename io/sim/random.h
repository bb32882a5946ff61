// The simulation's only source of chance. It gives the same numbers with every compiler and library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace cairn::io::sim {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // SplitMix64.
  uint64_t Next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  uint64_t Below(uint64_t limit) { return Next() % limit; }
  uint64_t Between(uint64_t least, uint64_t most) { return least + Below(most - least + 1); }
  bool OneIn(uint64_t count) { return Below(count) == 0; }
  bool Percent(uint64_t chance) { return Below(100) < chance; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return std::data(choices)[Below(choices.size())];
  }

 private:
  uint64_t state_;
};

}  // namespace cairn::io::sim
