#include "core/product/features.h"

#include "core/introspection/introspection.h"
#include "core/migration/dump_commands.h"
#include "core/monitoring/monitoring.h"
#include "core/pubsub/pubsub.h"
#include "core/pubsub/tracking.h"
#include "core/records/families.h"
#include "core/scripting/scripting.h"
#include "core/search/search.h"
#include "core/tenancy/namespaces.h"
#include "core/tenancy/users.h"

namespace cairn {

void AddFeatures(Server& server) {
  server.AddFeature<Namespaces>();
  server.AddFeature<Users>();
  AddIntrospection(server);
  server.AddFeature<Monitoring>();
  server.AddFeature<PubSub>();
  server.AddFeature<Tracking>();
  server.AddFeature<Scripting>();
  server.AddFeature<search::Search>();
  for (const Family& family :
       {DumpCommands(), FunctionDumpCommands(), HashRangeCommands(), KeyRangeCommands(), VersionCommands()})
    server.commands().Add(family);
}

}  // namespace cairn
