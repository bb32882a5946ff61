// This layer's commands. Each family has a file of its own.
#pragma once

#include "core/commands/command.h"

namespace cairn {

Family ClientCommands();
Family ClientListCommands();
Family CommandCommands();
Family InfoCommands();
Family LatencyCommands();
Family MemoryCommands();
Family MonitorCommands();
Family PauseCommands();
Family SlowLogCommands();
Family StandaloneCommands();

}  // namespace cairn
