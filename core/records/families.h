// What Cairn adds for ordered records: ranges of fields and of keys, versions, and compare-and-swap.
#pragma once

#include "core/commands/command.h"

namespace cairn {

Family HashRangeCommands();
Family KeyRangeCommands();
Family VersionCommands();

}  // namespace cairn
