// The commands that need the session or the server. Each family has a file of its own.
#pragma once

#include "core/commands/command_table.h"

namespace cairn {

class Server;

Family ConnectionCommands();
Family ClientCommands();
Family MultiCommands();
Family AdminCommands();
Family InfoCommands();

inline void AddServerCommands(CommandTable& table) {
  for (const Family& family :
       {ConnectionCommands(), ClientCommands(), MultiCommands(), AdminCommands(), InfoCommands()}) {
    table.Add(family);
  }
}

// For CLIENT SETNAME and HELLO.
Status CheckClientName(std::string_view name);
// For LASTSAVE and INFO. As in Redis, it is never before the start.
int64_t LastSaveSeconds(const Server& server);

}  // namespace cairn
