// DUMP, RESTORE and MIGRATE, and the same for function libraries.
#pragma once

#include "core/commands/command.h"

namespace cairn {

Family DumpCommands();
Family FunctionDumpCommands();

}  // namespace cairn
