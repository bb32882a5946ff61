#include "core/introspection/introspection.h"

#include "core/introspection/families.h"
#include "core/introspection/latency_monitor.h"
#include "core/introspection/monitor.h"
#include "core/introspection/pause.h"
#include "core/introspection/slow_log.h"
#include "core/introspection/statistics.h"
#include "core/server/server.h"

namespace cairn {

void AddIntrospection(Server& server) {
  server.AddFeature<Statistics>();
  server.AddFeature<SlowLog>();
  server.AddFeature<LatencyMonitor>();
  server.AddFeature<Monitor>();
  server.AddFeature<Pause>();
  for (const Family& family :
       {ClientCommands(), ClientListCommands(), CommandCommands(), InfoCommands(), LatencyCommands(),
        MemoryCommands(), MonitorCommands(), PauseCommands(), SlowLogCommands(), StandaloneCommands()}) {
    server.commands().Add(family);
  }
}

}  // namespace cairn
