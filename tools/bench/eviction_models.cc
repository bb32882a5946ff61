// Miss rates of textbook eviction algorithms on the cache benchmark's requests, for a given number of
// keys, to hold Cairn's own against.
#include <fmt/core.h>
#include <gflags/gflags.h>

#include <algorithm>
#include <list>
#include <utility>
#include <vector>

#include "tools/bench/load/random.h"

DEFINE_uint32(capacity, 180'000, "Keys that the cache holds");
DEFINE_uint32(keys, 2'000'000, "Keys that are asked for, by Zipf 0.9");

namespace cairn::bench {
namespace {

using Key = uint32_t;

size_t AllKeys() { return FLAGS_keys + FLAGS_keys / 2; }

// Keys in order of arrival or of use, oldest first.
class Queue {
 public:
  bool Has(Key key) const { return places_[key] != keys_.end(); }
  size_t size() const { return keys_.size(); }
  Key oldest() const { return keys_.front(); }
  void Push(Key key) { places_[key] = keys_.insert(keys_.end(), key); }
  Key Take(Key key) {
    keys_.erase(std::exchange(places_[key], keys_.end()));
    return key;
  }
  Key Pop() { return Take(oldest()); }
  // The key after this one, going round.
  Key After(Key key) const {
    return std::next(places_[key]) == keys_.end() ? oldest() : *std::next(places_[key]);
  }

 private:
  std::list<Key> keys_;
  std::vector<std::list<Key>::iterator> places_{AllKeys(), keys_.end()};
};

// Each Use() returns whether it was a hit, and brings the key in otherwise.
class Lru {
 public:
  bool Use(Key key) {
    const bool hit = queue_.Has(key);
    queue_.Push(hit ? queue_.Take(key) : key);
    if (queue_.size() > FLAGS_capacity) queue_.Pop();
    return hit;
  }

 private:
  Queue queue_;
};

class Sieve {
 public:
  bool Use(Key key) {
    if (queue_.Has(key)) return visited_[key] = true;
    if (queue_.size() == FLAGS_capacity) {
      if (!queue_.Has(hand_)) hand_ = queue_.oldest();
      for (; visited_[hand_]; hand_ = queue_.After(hand_)) visited_[hand_] = false;
      queue_.Take(std::exchange(hand_, queue_.After(hand_)));
    }
    queue_.Push(key);
    return false;
  }

 private:
  Queue queue_;
  std::vector<bool> visited_ = std::vector<bool>(AllKeys());
  Key hand_ = 0;
};

class S3Fifo {
 public:
  bool Use(Key key) {
    if (small_.Has(key) || main_.Has(key)) {
      uses_[key] = std::min(uses_[key] + 1, 3);
      return true;
    }
    while (small_.size() + main_.size() >= FLAGS_capacity) EvictOrMove();
    ghosts_.Has(key) ? main_.Push(ghosts_.Take(key)) : small_.Push(key);
    uses_[key] = 0;
    return false;
  }

 private:
  void EvictOrMove() {
    if (small_.size() < FLAGS_capacity / 10) {
      if (const Key key = main_.Pop(); uses_[key]-- > 0) main_.Push(key);
      return;
    }
    const Key key = small_.Pop();
    (std::exchange(uses_[key], 0) > 0 ? main_ : ghosts_).Push(key);
    if (ghosts_.size() > FLAGS_capacity) ghosts_.Pop();
  }

  Queue small_;
  Queue main_;
  Queue ghosts_;
  std::vector<int> uses_ = std::vector<int>(AllKeys());
};

// With exact counts in place of its sketch, which flatters it.
class WindowTinyLfu {
 public:
  bool Use(Key key) {
    uses_[key] = std::min(uses_[key] + 1, 15);
    if (++requests_ % (size_t{10} * FLAGS_capacity) == 0) {
      for (int& uses : uses_) uses /= 2;
    }
    for (Queue* queue : {&window_, &probation_, &protected_}) {
      if (!queue->Has(key)) continue;
      (queue == &window_ ? window_ : protected_).Push(queue->Take(key));
      if (protected_.size() > FLAGS_capacity * 4 / 5) probation_.Push(protected_.Pop());
      return true;
    }
    window_.Push(key);
    if (window_.size() <= FLAGS_capacity / 100) return false;
    const Key candidate = window_.Pop();
    probation_.Push(candidate);
    if (window_.size() + probation_.size() + protected_.size() > FLAGS_capacity) {
      probation_.Take(uses_[candidate] > uses_[probation_.oldest()] ? probation_.oldest() : candidate);
    }
    return false;
  }

 private:
  Queue window_;
  Queue probation_;
  Queue protected_;
  std::vector<int> uses_ = std::vector<int>(AllKeys());
  size_t requests_ = 0;
};

template <typename Cache>
void Report(std::string_view name) {
  Cache cache;
  Random random(/*seed=*/42);
  const Zipf zipf(FLAGS_keys, 0.9);
  const auto misses_in_phase = [&] {
    size_t misses = 0;
    for (size_t request = 0; request < size_t{2} * FLAGS_keys; ++request)
      misses += cache.Use(zipf.Draw(random)) ? 0 : 1;
    return misses;
  };
  misses_in_phase();
  const size_t before_scan = misses_in_phase();
  for (Key key = FLAGS_keys; key < AllKeys(); ++key) cache.Use(key);
  fmt::print("{:<10} {:.1f}%\n", name,
             25.0 * static_cast<double>(before_scan + misses_in_phase()) / FLAGS_keys);
}

}  // namespace
}  // namespace cairn::bench

int main(int argc, char** argv) {
  using namespace cairn::bench;
  gflags::ParseCommandLineFlags(&argc, &argv, /*remove_flags=*/true);
  if (FLAGS_capacity < 100 || FLAGS_keys == 0)
    return fmt::print(stderr, "--capacity must be 100 or more\n"), 2;
  Report<Lru>("LRU");
  Report<Sieve>("SIEVE");
  Report<S3Fifo>("S3-FIFO");
  Report<WindowTinyLfu>("W-TinyLFU");
  return 0;
}
