// The commands that need the session or the server. Each family has a file of its own.
#pragma once

#include "core/commands/command_table.h"

namespace cairn {

Family ConnectionCommands();
Family MultiCommands();
Family AdminCommands();

inline void AddServerCommands(CommandTable& table) {
  for (const Family& family : {ConnectionCommands(), MultiCommands(), AdminCommands()}) {
    table.Add(family);
  }
}

// For CLIENT SETNAME and HELLO.
Status CheckClientName(std::string_view name);

}  // namespace cairn
