// With cluster-enabled emulated, the server describes itself as a cluster of one node that has every slot.
#pragma once

#include "core/commands/command.h"

namespace cairn {

Family ClusterCommands();

}  // namespace cairn
