#include "core/server/keyspace_events.h"

namespace cairn {

absl::StatusOr<KeyspaceEvents> KeyspaceEvents::Parse(std::string_view letters) {
  KeyspaceEvents events;
  for (const char letter : letters) {
    const size_t position = kLetters.find(letter);
    if (letter != 'A' && position == std::string_view::npos) {
      return absl::InvalidArgumentError("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.");
    }
    events.bits_ |= letter == 'A' ? kAll : 1U << position;
  }
  return events;
}

std::string KeyspaceEvents::Letters() const {
  const bool all = (bits_ & kAll) == kAll;
  std::string letters = all ? "A" : "";
  // After "A", Redis leaves out n, o and c, even when they are set.
  for (const char letter : kLetters.substr(all ? kLetters.find('K') : 0)) {
    if (Has(letter)) letters += letter;
  }
  return letters;
}

EventMask KeyspaceEvents::mask() const {
  constexpr std::string_view kClassesByBit = "g$lshztxemnoc";
  EventMask mask = 0;
  for (size_t bit = 0; bit < kClassesByBit.size(); ++bit) {
    if (Has(kClassesByBit[bit]) && (Has('K') || Has('E'))) mask |= 1U << bit;
  }
  if (Has('h') && (Has('S') || Has('T') || Has('I') || Has('V'))) {
    mask |= static_cast<EventMask>(EventClass::kHash) | static_cast<EventMask>(EventClass::kFields);
  }
  return mask;
}

}  // namespace cairn
