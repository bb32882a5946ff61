// Which features make up Cairn.
#pragma once

namespace cairn {

class Server;

void AddFeatures(Server& server);

}  // namespace cairn
