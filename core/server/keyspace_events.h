// The value of notify-keyspace-events: which classes of event to publish, and on which channels.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/store/events.h"

namespace cairn {

class KeyspaceEvents {
 public:
  static absl::StatusOr<KeyspaceEvents> Parse(std::string_view letters);
  // In Redis's order.
  std::string Letters() const;

  bool Has(char letter) const { return (bits_ >> kLetters.find(letter) & 1) != 0; }
  // What transactions should collect.
  EventMask mask() const;

 private:
  static constexpr std::string_view kLetters = "g$lshzxetdanocKEmSTIV";
  static constexpr size_t kLettersInAll = kLetters.find('n');
  static constexpr uint32_t kAll = (1U << kLettersInAll) - 1;

  uint32_t bits_ = 0;  // By position in kLetters.
};

}  // namespace cairn
