// What a script or function declares of itself.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace cairn {

class ScriptFlags {
 public:
  // By bit. The last three concern replicas and clusters.
  static constexpr std::array<std::string_view, 5> kNames = {"no-writes", "allow-oom", "allow-stale",
                                                             "no-cluster", "allow-cross-slot-keys"};

  // A script with no shebang declares nothing, and is judged by what it does.
  bool declared = false;

  // False for an unknown name.
  bool Add(std::string_view name) {
    const auto* const found = std::find(kNames.begin(), kNames.end(), name);
    if (found != kNames.end()) bits_ |= 1U << (found - kNames.begin());
    return found != kNames.end();
  }
  bool Has(size_t bit) const { return (bits_ >> bit & 1) != 0; }
  bool no_writes() const { return Has(0); }
  bool allows_oom() const { return Has(1); }

 private:
  uint8_t bits_ = 0;
};

}  // namespace cairn
