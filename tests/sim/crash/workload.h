// Random commands whose replies and effects depend only on the data and the time.
#pragma once

#include <string>
#include <vector>

#include "io/sim/random.h"
#include "tests/support/response.h"

namespace cairn::test {

class Workload {
 public:
  static constexpr unsigned kDatabases = 2;

  explicit Workload(uint64_t seed);

  // One command, or a MULTI up to its EXEC.
  std::vector<Words> Next();
  Words Read();

 private:
  Words Command();
  Words OnString();
  Words OnList();
  Words OnSet();
  Words OnHash();
  Words OnSortedSet();
  Words OnKey();

  std::string Key(char kind);
  std::string AnyKey() { return Key(random_.Pick({'s', 's', 'c', 'l', 't', 'h', 'z'})); }
  std::string Bytes(size_t size);
  std::string Value();
  std::string Element();
  std::string Name(uint64_t number) const;
  // Neighbours, so that erasing them empties leaves.
  Words Names();
  uint64_t Count() { return random_.OneIn(4) ? random_.Between(10, 70) : random_.Between(1, 3); }
  int64_t Index() { return static_cast<int64_t>(random_.Below(60)) - 30; }
  uint64_t Lifetime() { return random_.Between(1, random_.Pick({100, 2000, 100'000})); }

  io::sim::Random random_;
  // Each seed has its own mix.
  const uint64_t name_padding_;
  const uint64_t largest_value_;
  const uint64_t rounds_between_flushes_;
};

}  // namespace cairn::test
