#include "core/product/features.h"

#include "core/introspection/introspection.h"
#include "core/migration/dump_commands.h"
#include "core/migration/dump_file.h"
#include "core/migration/importer.h"
#include "core/monitoring/monitoring.h"
#include "core/pubsub/pubsub.h"
#include "core/pubsub/tracking.h"
#include "core/records/families.h"
#include "core/replication/cluster_commands.h"
#include "core/replication/replication.h"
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
  server.AddFeature<DumpFile>();
  server.AddFeature<Importer>();
  server.AddFeature<Downlinks>();
  server.AddFeature<Replication>();
  for (const Family& family : {DumpCommands(), FunctionDumpCommands(), HashRangeCommands(),
                               KeyRangeCommands(), VersionCommands(), ClusterCommands()})
    server.commands().Add(family);
}

}  // namespace cairn
