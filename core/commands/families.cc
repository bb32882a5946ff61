#include "core/commands/families.h"

#include "core/commands/command_table.h"

namespace cairn {

void AddDataCommands(CommandTable& table) {
  table.Add(StringCommands());
  table.Add(StringRangeCommands());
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
  table.Add(SetCommands());
  table.Add(HashCommands());
  table.Add(HashFieldCommands());
  table.Add(SortedSetCommands());
  table.Add(SortedSetRangeCommands());
  table.Add(SortedSetAlgebraCommands());
  table.Add(GeoCommands());
  table.Add(SortCommands());
  table.Add(StreamCommands());
  table.Add(StreamAddCommands());
  table.Add(StreamReadCommands());
  table.Add(StreamGroupCommands());
  table.Add(StreamPendingCommands());
}

}  // namespace cairn
