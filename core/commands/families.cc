#include "core/commands/families.h"

#include "core/commands/command_table.h"

namespace cairn {

void AddDataCommands(CommandTable& table) {
  table.Add(StringCommands());
  table.Add(BitmapCommands());
  table.Add(HyperLogLogCommands());
  table.Add(ListCommands());
  table.Add(ListEndCommands());
  table.Add(CounterCommands());
  table.Add(LcsCommand());
  table.Add(KeyCommands());
  table.Add(ExpiryCommands());
  table.Add(KeyScanCommands());
  table.Add(DatabaseCommands());
}

}  // namespace cairn
