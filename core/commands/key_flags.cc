#include "core/commands/key_flags.h"

namespace cairn {

KeyFlags KeyFlagsOf(const Command& command, Argv argv, KeyFlags declared) {
  using namespace key_flag;
  if ((declared & kVariable) == 0) return declared;
  const auto has_any = [&](size_t from, std::initializer_list<std::string_view> words) {
    const Argv options = argv.subspan(std::min(from, argv.size()));
    return std::find_first_of(options.begin(), options.end(), words.begin(), words.end(), IsWord) !=
           options.end();
  };
  // A condition on the value tells something of it, so it counts as reading.
  if (command.name == "set" && !has_any(3, {"GET", "IFEQ", "IFNE", "IFDEQ", "IFDNE"})) return kOW | kUpdate;
  if (command.name == "bitfield" && !has_any(2, {"SET", "INCRBY"})) return kRO | kAccess;
  if (command.name == "delex" && argv.size() == 2) return kRM | kDelete;
  return declared & ~kVariable;
}

}  // namespace cairn
