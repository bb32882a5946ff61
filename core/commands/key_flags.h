// What one request really does with a key whose specification has key_flag::kVariable.
#pragma once

#include "core/commands/command.h"

namespace cairn {

// Any other key's flags come back as they are.
KeyFlags KeyFlagsOf(const Command& command, Argv argv, KeyFlags declared);

}  // namespace cairn
