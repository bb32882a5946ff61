#include "core/product/features.h"

#include "core/server/password.h"

namespace cairn {

void AddFeatures(Server& server) { server.AddFeature<Password>(); }

}  // namespace cairn
