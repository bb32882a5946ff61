// Supplies the numbers and values that fill a template's placeholders. One thread owns each source.
//
// Invariant: keys lie in [first_key, first_key + keys) and items in [0, items). In sequential order,
// keys x items requests meet every pair once.
#pragma once

#include <cstdint>
#include <string>

#include "tools/bench/load/random.h"

namespace cairn::bench {

enum class Order { kUniform, kZipf, kSequential };

struct DataShape {
  uint64_t keys = 1;
  uint64_t first_key = 0;
  uint64_t items = 1;
  size_t value_size = 0;
  Order order = Order::kUniform;
  double zipf_exponent = 0.9;
};

class Source {
 public:
  // Throws Failure on a shape that holds no data or is out of range.
  Source(const DataShape& shape, uint64_t seed);

  uint64_t NextKey() {
    if (shape_.order == Order::kUniform) return shape_.first_key + random_.Below(shape_.keys);
    if (shape_.order == Order::kZipf) return shape_.first_key + zipf_.Draw(random_);
    return shape_.first_key + keys_drawn_++ % shape_.keys;
  }

  uint64_t NextItem() {
    if (shape_.order != Order::kSequential) return random_.Below(shape_.items);
    return (keys_drawn_ - 1) / shape_.keys % shape_.items;
  }

  // value_size bytes of noise, so that a server that compresses gains nothing from the generator.
  const char* NextValue() { return noise_.data() + value_random_.Below(noise_.size() - shape_.value_size); }

  Random& random() { return random_; }
  const DataShape& shape() const { return shape_; }

 private:
  DataShape shape_;
  Random random_;
  Random value_random_;  // Apart, so that the keys drawn do not depend on how many misses were filled.
  Zipf zipf_;
  uint64_t keys_drawn_ = 0;
  std::string noise_;
};

}  // namespace cairn::bench
