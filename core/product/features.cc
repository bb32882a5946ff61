#include "core/product/features.h"

#include "core/tenancy/namespaces.h"
#include "core/tenancy/users.h"

namespace cairn {

void AddFeatures(Server& server) {
  server.AddFeature<Namespaces>();
  server.AddFeature<Users>();
}

}  // namespace cairn
