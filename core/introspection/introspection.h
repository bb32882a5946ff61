// What operators and tools ask of a server: COMMAND, CLIENT, INFO, SLOWLOG, LATENCY, MONITOR and MEMORY.
//
// Invariant: a session in Mode::kConfined sees and affects nothing outside its namespace.
#pragma once

namespace cairn {

class Server;

void AddIntrospection(Server& server);

}  // namespace cairn
