// The commands that need nothing but the store. Each family has a file of its own.
#pragma once

#include "core/commands/command.h"

namespace cairn {

class CommandTable;

Family StringCommands();

void AddDataCommands(CommandTable& table);

}  // namespace cairn
