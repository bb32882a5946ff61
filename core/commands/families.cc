#include "core/commands/families.h"

#include "core/commands/command_table.h"

namespace cairn {

void AddDataCommands(CommandTable& table) { table.Add(StringCommands()); }

}  // namespace cairn
