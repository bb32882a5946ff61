// The commands that need nothing but the store. Each family has a file of its own.
#pragma once

#include "core/commands/command.h"

namespace cairn {

class CommandTable;

Family StringCommands();
Family StringRangeCommands();
Family BitmapCommands();
Family HyperLogLogCommands();
Family ListCommands();
Family ListEndCommands();
Family CounterCommands();
Family LcsCommand();
Family KeyCommands();
Family ExpiryCommands();
Family KeyScanCommands();
Family DatabaseCommands();
Family SetCommands();
Family HashCommands();
Family HashFieldCommands();
Family SortedSetCommands();
Family SortedSetRangeCommands();
Family SortedSetAlgebraCommands();
Family GeoCommands();
Family SortCommands();
Family StreamCommands();
Family StreamAddCommands();
Family StreamReadCommands();
Family StreamGroupCommands();
Family StreamPendingCommands();

void AddDataCommands(CommandTable& table);

}  // namespace cairn
